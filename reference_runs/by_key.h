/* An all-reduce for each key, over just those ranks that have the key. No rank needs to know which
 * those are, and none is a root. It takes 2 log2(P) steps. */
#ifndef TLOG_REFERENCE_BY_KEY_H
#define TLOG_REFERENCE_BY_KEY_H

#include <stdbool.h>
#include <stddef.h>

/* All that planning needs of MPI. */
struct tlog_network {
    int rank;
    int size;
    /* Returns the partner's message in memory from malloc, or NULL. */
    void *(*exchange)(int partner, const void *data, size_t size, size_t *received);
    int (*max)(int value); /* over all ranks */
};

/* A record begins with its key, a uint64_t hash. */
struct tlog_record_type {
    size_t size;
    void (*combine)(void *total, const void *record); /* commutative and associative */
};

/* Collective. Replaces each record by the total of all that have its key. If it returns false on
 * any rank, for lack of memory, the totals are void on all. */
bool tlog_reduce_by_key(const struct tlog_network *network, const struct tlog_record_type *type,
                        void *records, size_t count);

#endif

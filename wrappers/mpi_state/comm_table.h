/* Finds the tracer's object for a communicator, window or file handle. */
#ifndef TLOG_WRAPPERS_COMM_TABLE_H
#define TLOG_WRAPPERS_COMM_TABLE_H

#include "wrappers/mpi_state/comm.h"

/* A key is never 0, which an empty cache entry holds. */
#define TLOG_COMM_KEY(handle) (TLOG_HANDLE(handle) << 2 | 1)
#define TLOG_WINDOW_KEY(handle) (TLOG_HANDLE(handle) << 2 | 2)
#define TLOG_FILE_KEY(handle) (TLOG_HANDLE(handle) << 2 | 3)

/* Takes over the caller's reference. */
void tlog_comm_table_add(uint64_t key, struct tlog_comm *comm);
/* By object, as another thread may already have been given the freed handle. */
void tlog_comm_table_remove(struct tlog_comm *comm);
/* Drops what has been freed from a thread's cache, as its handle may have a new meaning. */
void tlog_comm_table_refresh(struct tlog_thread *recorder);
/* Counts how often this was called with a key, from 1: the same count in all ranks that make the
 * same calls. */
uint32_t tlog_occurrence(uint64_t key);

/* NULL if it is unknown. Else it is defined in this thread's log. */
struct tlog_comm *tlog_comm_table_find(struct tlog_mpi_thread *thread, uint64_t key);
struct tlog_comm *tlog_find_comm_slowly(struct tlog_mpi_thread *thread, MPI_Comm handle);

/* NULL if the thread's cache lacks it. */
TLOG_INLINE struct tlog_comm *tlog_cached_comm(const struct tlog_mpi_thread *thread, uint64_t key)
{
    size_t home = tlog_hash_index(key, TLOG_COMM_CACHE_BITS);
    if (TLOG_UNLIKELY(thread->comms[home].key != key) && thread->comms[home ^= 1].key != key)
        return NULL;
    if (!thread->comms[home].comm)
        __builtin_unreachable();
    return thread->comms[home].comm;
}

TLOG_INLINE struct tlog_comm *tlog_find_comm(struct tlog_lookup *lookup, MPI_Comm handle)
{
    struct tlog_comm *comm = tlog_cached_comm(lookup->thread, TLOG_COMM_KEY(handle));
    return comm || !tlog_may_be_slow(lookup) ? comm : tlog_find_comm_slowly(lookup->thread, handle);
}

/* For a window or a file. */
TLOG_INLINE struct tlog_comm *tlog_find_resource(struct tlog_lookup *lookup, uint64_t key)
{
    struct tlog_comm *comm = tlog_cached_comm(lookup->thread, key);
    return comm || !tlog_may_be_slow(lookup) ? comm : tlog_comm_table_find(lookup->thread, key);
}

#endif

/* One thread's records, in a file-backed buffer that survives the process. */
#ifndef TLOG_RECORD_RING_H
#define TLOG_RECORD_RING_H

#include "libtrace/format/blocks.h"
#include "libtrace/format/files.h"
#include "libtrace/format/summary/log.h"
#include "libtrace/record/clock.h"
#include "libtrace/record/log_tail.h"

#include <pthread.h>

enum { TLOG_RING_RECORDS = TLOG_BLOCK_RECORDS };
/* Enough for an entry, and for the changes to its shape. */
enum { TLOG_PREPARED_RECORDS = 5 };
enum { TLOG_PREFETCHED_RECORDS = 16 };

/* The last runs of failed polls, which stay open to more of them. */
struct tlog_open_polls {
    struct tlog_record *first; /* the ENTER of the first run */
    struct tlog_record *end;   /* NULL after a flush */
    uint64_t last_leave;
    unsigned runs;
};

struct tlog_ring {
    struct tlog_record *next;
    struct tlog_record *prepared_end; /* from here on, tlog_ring_prepare has work to do */
    struct tlog_record *end;
    struct tlog_ring_header *header;
    uint64_t position_offset; /* added to `next`, this gives the position in the log, in bytes */
    struct tlog_open_polls polls;

    /* A flush that is not recorded yet, since a record with an earlier time has to come first. */
    uint64_t flush_ticks;
    uint64_t flush_end;
    /* Above 0 while its thread does the tracer's own work, which is not sampled. */
    volatile int own_steps;

    /* Another thread closes the ring at the end of the run. */
    pthread_mutex_t lock;
    bool closed;
    struct tlog_ring_header *spare; /* records go here, and are dropped, once the ring is closed */
    uint32_t capacity;              /* in records */
    struct tlog_log_block *block;
    struct tlog_log_tail tail;
    struct tlog_storage storage;
    struct tlog_summary_writer summary;
};

/* Returns an errno. The ring can be written to even then, unless that is ENOMEM. */
int tlog_ring_open(struct tlog_ring *ring, uint32_t thread);
/* A ring without a file, which drops its records. */
int tlog_ring_open_blank(struct tlog_ring *ring);
void tlog_ring_flush(struct tlog_ring *ring);
/* From any thread: moves what has been published to the log, and leaves the ring as it is. */
void tlog_ring_write_out(struct tlog_ring *ring);
/* From any thread. Later records are dropped. */
void tlog_ring_close(struct tlog_ring *ring);
/* In a forked child: leaves the shared ring to the parent, and drops later records. */
void tlog_ring_disown(struct tlog_ring *ring);

void tlog_ring_settle(struct tlog_ring *ring);
void tlog_ring_own_work(struct tlog_ring *ring, enum tlog_own_work work, uint64_t ticks,
                        uint64_t end);
/* For work that ends now. A flush meanwhile gets a record of its own, first. */
void tlog_ring_own_work_since(struct tlog_ring *ring, enum tlog_own_work work, uint64_t since);
/* Writes a definition whose payload is `first` followed by `second`. */
void tlog_ring_define(struct tlog_ring *ring, struct tlog_record head, const void *first,
                      size_t first_size, const void *second, size_t second_size);

TLOG_INLINE uint64_t tlog_ring_position(const struct tlog_ring *ring)
{
    return ring->position_offset + (uintptr_t)ring->next;
}

TLOG_INLINE void tlog_ring_publish(struct tlog_ring *ring, struct tlog_record *next)
{
    ring->next = next;
    __atomic_store_n(&ring->header->position, ring->position_offset + (uintptr_t)next,
                     __ATOMIC_RELEASE);
}

/* Makes room for TLOG_PREPARED_RECORDS, the last of which has its time still to be read. */
TLOG_INLINE void tlog_ring_prepare(struct tlog_ring *ring)
{
    if (TLOG_UNLIKELY(ring->next >= ring->prepared_end))
        tlog_ring_settle(ring);
}

/* After slow work of the tracer's, makes the next entry read the clock again. */
TLOG_INLINE void tlog_ring_unprepare(struct tlog_ring *ring)
{
    ring->prepared_end = ring->next;
}

TLOG_INLINE void tlog_ring_put_prepared(struct tlog_ring *ring, struct tlog_record record)
{
    struct tlog_record *place = ring->next;
    /* In two stores; GCC would make five of an assignment. */
    uint64_t head = record.kind | (uint64_t)record.flags << 8 | (uint64_t)record.slot << 16 |
                    (uint64_t)record.arg << 32;
    __builtin_memcpy(place, &head, sizeof head);
    place->time = record.time;
    tlog_ring_publish(ring, place + 1);
}

TLOG_INLINE void tlog_ring_put(struct tlog_ring *ring, struct tlog_record record)
{
    if (TLOG_UNLIKELY(ring->next == ring->end))
        tlog_ring_flush(ring);
    tlog_ring_put_prepared(ring, record);
}

/* For the records that have a struct of their own. */
TLOG_INLINE void tlog_ring_put_other(struct tlog_ring *ring, const void *other)
{
    struct tlog_record record;
    __builtin_memcpy(&record, other, sizeof record);
    tlog_ring_put(ring, record);
}

/* Returns the place for TLOG_PREPARED_RECORDS that have no time of their own. */
TLOG_INLINE struct tlog_record *tlog_ring_reserve(struct tlog_ring *ring)
{
    if (TLOG_UNLIKELY(ring->end - ring->next < TLOG_PREPARED_RECORDS))
        tlog_ring_flush(ring);
    return ring->next;
}

/* Writes a record that happens now, and returns its time. */
TLOG_INLINE uint64_t tlog_ring_put_now(struct tlog_ring *ring, struct tlog_record record)
{
    tlog_ring_prepare(ring);
    record.time = tlog_now();
    tlog_ring_put_prepared(ring, record);
    return record.time;
}

#endif

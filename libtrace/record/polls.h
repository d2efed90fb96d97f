/* Merges failed polls (MPI_Test, MPI_Iprobe, ...) that follow each other closely into a "run",
 * which takes one pair of records. */
#ifndef TLOG_RECORD_POLLS_H
#define TLOG_RECORD_POLLS_H

#include "libtrace/record/shapes.h"

typedef uint64_t tlog_whole_record __attribute__((vector_size(16), aligned(8), may_alias));

/* One store, so that a kill never leaves a run with a new count and an old end. */
TLOG_INLINE void tlog_polls_store(struct tlog_record *place, uint32_t count, uint32_t inside,
                                  uint64_t end)
{
    *(tlog_whole_record *)place =
        (tlog_whole_record){TLOG_RECORD_POLLS | (uint64_t)count << 8 | (uint64_t)inside << 32, end};
}

/* Moves the poll after the open runs into the one that `run` ends, if its counters have room. */
TLOG_INLINE bool tlog_polls_extend(struct tlog_ring *ring, struct tlog_record *run, uint64_t inside,
                                   uint64_t left)
{
    struct tlog_polls polls;
    __builtin_memcpy(&polls, run, sizeof polls);
    uint32_t count = polls.kind_and_count >> 8;
    if (TLOG_UNLIKELY(count == TLOG_POLLS_MAX_COUNT || inside > UINT32_MAX - polls.inside))
        return false;
    tlog_polls_store(run, count + 1, (uint32_t)(polls.inside + inside), left);
    tlog_ring_publish(ring, ring->polls.end);
    ring->polls.last_leave = left;
    return true;
}

TLOG_INLINE bool tlog_polls_are_close(const struct tlog_ring *ring, uint64_t entered)
{
    return entered - ring->polls.last_leave <= tlog_run.poll_gap;
}

void tlog_poll_failed_slowly(struct tlog_ring *ring, struct tlog_call_slot *slot, uint64_t entered,
                             uint64_t left);

/* Ends the open call, which was entered in `slot`, as a failed poll. */
TLOG_INLINE void tlog_poll_failed(struct tlog_ring *ring, struct tlog_call_slot *slot,
                                  uint64_t entered, uint64_t left)
{
    struct tlog_record *next = ring->next;
    if (TLOG_LIKELY(next - 1 == ring->polls.end && tlog_polls_are_close(ring, entered) &&
                    next[-1].slot == next[-3].slot &&
                    tlog_polls_extend(ring, next - 2, left - entered, left)))
        return;
    tlog_poll_failed_slowly(ring, slot, entered, left);
}

#endif

/* Requests with ids in a row, which share one AWAITS, COMPLETED or RESTARTED record. */
#ifndef TLOG_CALLS_ID_RUNS_H
#define TLOG_CALLS_ID_RUNS_H

#include "libtrace/record/ring.h"

struct tlog_id_run {
    enum tlog_record_kind kind;
    uint32_t first;
    uint32_t end;     /* 0 while it is empty */
    uint32_t renewal; /* how much the id of a restarted request has grown */
};

TLOG_INLINE struct tlog_record tlog_id_run_record(struct tlog_id_run run)
{
    return (struct tlog_record){run.kind, 0, (uint16_t)(run.end - run.first - 1), run.first,
                                run.kind == TLOG_RECORD_RESTARTED ? run.first - run.renewal : 0};
}

TLOG_INLINE void tlog_id_run_end(struct tlog_ring *ring, struct tlog_id_run *run)
{
    if (run->end)
        tlog_ring_put(ring, tlog_id_run_record(*run));
    run->end = 0;
}

/* `earlier` is the id that a restarted request had. A run ends with its block of ids,
 * which only those of a wait can pass. */
TLOG_INLINE void tlog_id_run_add(struct tlog_ring *ring, struct tlog_id_run *run, uint32_t id,
                                 uint32_t earlier)
{
    if (TLOG_UNLIKELY(id != run->end) ||
        (run->kind == TLOG_RECORD_AWAITS && TLOG_UNLIKELY(id % TLOG_RECENT_REQUESTS == 0)) ||
        (run->kind == TLOG_RECORD_RESTARTED && id - earlier != run->renewal)) {
        tlog_id_run_end(ring, run);
        run->first = id;
        run->renewal = id - earlier;
    }
    run->end = id + 1;
}

#endif

/* What is decided for the whole run before its ranks are converted. */
#ifndef TLOG_CONVERT_PLAN_H
#define TLOG_CONVERT_PLAN_H

#include "libtrace/convert/clocks.h"

enum run_state { RUN_FINISHED, RUN_KILLED, RUN_RUNNING, RUN_PARTIAL };

struct rank_plan {
    struct clock_map clock;
    int64_t end; /* where calls that never returned are closed */
    uint32_t ranks;
    uint32_t state;
    uint64_t sample_period_ns; /* of the first rank that has one */
    /* How many ranks from this one on were started alike; 0 unless it is the first of them. */
    uint64_t ranks_with_command;
    /* 1 if any rank may be a summary. Settings can differ, and a report needs all ranks' totals. */
    uint64_t has_totals;
};

struct plan {
    uint32_t ranks;
    const struct survey *surveys;
    struct rank_plan *of_rank;
    uint64_t realtime_at_zero;
    enum run_state state; /* as far as the surveys tell */
};

/* Fails only for lack of memory. `together`: the ranks themselves convert, so they are alive. */
bool plan_make(struct plan *plan, const struct survey *surveys, uint32_t ranks, bool together);
void plan_free(struct plan *plan);

#endif

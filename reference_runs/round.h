/* Runs one round of the plan. Every rank takes part in its decisions, even one with no steps. */
#ifndef TLOG_REFERENCE_ROUND_H
#define TLOG_REFERENCE_ROUND_H

#include "reference_runs/candidates.h"

#define TLOG_LEAST_REPETITIONS 10
#define TLOG_MOST_REPETITIONS 100

struct tlog_limits {
    uint64_t deadline; /* on the monotonic clock */
    uint64_t memory;
    bool shares_cores;
};

/* All ranks return the same outcome. With MEASURED, `reference` is this rank's time. */
enum tlog_reference_outcome tlog_run_round(struct tlog_pattern *const *candidates,
                                           const struct tlog_round_plan *plan,
                                           const struct tlog_limits *limits, uint64_t *reference);

#endif

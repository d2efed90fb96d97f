/* Chooses the patterns that this rank can repeat. */
#ifndef TLOG_REFERENCE_CANDIDATES_H
#define TLOG_REFERENCE_CANDIDATES_H

#include "reference_runs/patterns.h"
#include "reference_runs/plan.h"

/* Gives the planner the costliest patterns that can be repeated within `nanoseconds`, and lists
 * them in `chosen`. Those that cannot get their outcome. `patterns` may be NULL. */
void tlog_choose_candidates(struct tlog_patterns *patterns, uint64_t nanoseconds,
                            struct tlog_planner *planner,
                            struct tlog_pattern *chosen[TLOG_MOST_CANDIDATES]);

#endif

/* What this rank tells the planner. */
#ifndef TLOG_REFERENCE_OFFER_H
#define TLOG_REFERENCE_OFFER_H

#include "wrappers/reference/patterns.h"
#include "wrappers/reference/plan.h"

struct tlog_own_offer {
    struct tlog_offer *offer; /* to be freed; NULL without memory */
    size_t size;
    struct tlog_pattern *patterns[TLOG_MOST_OFFERED];
};

/* Offers the costliest patterns that can be repeated within `nanoseconds`, and gives those that
 * cannot their outcome. `patterns` may be NULL. */
void tlog_make_offer(struct tlog_patterns *patterns, uint64_t nanoseconds,
                     struct tlog_own_offer *own);

#endif

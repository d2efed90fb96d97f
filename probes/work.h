/* The computing that the overlap probe sets against communication. */
#pragma once

#include "probes/operation.h"

struct team {
    int workers;
    bool dynamic;
    bool master_rests; /* the master thread is one more thread, which takes no rows */
};

/* What the master thread does besides its share. */
enum duty { DUTY_NONE, DUTY_POLL, DUTY_COMMUNICATE };

struct work_time {
    double longest_s; /* that any thread computed */
    double polling_s;
};

/* This rank's rows of a product of two matrices of this order; or, if not 0, a sleep. Collective.
 * Returns NULL, or why it cannot be done. */
const char *prepare_work(int order, double sleep_s);
struct work_time work(const struct team *team, enum duty duty, struct operation *operation);

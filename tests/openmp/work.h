/* A sleep stands in for computing, and tells how long it really took. */
#ifndef TLOG_TESTS_WORK_H
#define TLOG_TESTS_WORK_H

#include <time.h>

struct span {
    double begin, end;
};

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline struct span sleep_ms(int milliseconds)
{
    struct span span = {now(), 0};
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    span.end = now();
    return span;
}

#endif

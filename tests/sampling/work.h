/* Work that lasts a given CPU time, so that a busy machine changes no expected value. */
#ifndef TLOG_TESTS_SAMPLING_WORK_H
#define TLOG_TESTS_SAMPLING_WORK_H

#include <time.h>

static inline double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Defines a function that is the innermost frame for nearly all of that time. */
#define WORKER(name)                                                                               \
    __attribute__((noinline)) void name(double seconds)                                            \
    {                                                                                              \
        double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + seconds;                                \
        while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end)                                          \
            for (volatile int step = 0; step < 50000; step = step + 1) {                           \
            }                                                                                      \
    }

#endif

/* A preload that makes CLOCK_MONOTONIC run SLOWNESS times slower. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SLOWNESS
#define SLOWNESS 10
#endif

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && clock == CLOCK_MONOTONIC) {
        long long slowed = (time->tv_sec * 1000000000LL + time->tv_nsec) / SLOWNESS;
        *time = (struct timespec){slowed / 1000000000, slowed % 1000000000};
    }
    return result;
}

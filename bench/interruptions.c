/* Prints the share of a computing thread's time that tlog takes. The thread only reads the clock,
 * so whatever else runs shows as a gap. The machine's own gaps change from second to second, so
 * blocks with and without samples and traced calls take turns.
 *
 * usage: interruptions PAIRS_OF_BLOCKS FRAMES MICROSECONDS_BETWEEN_CALLS */
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SHORTEST_GAP_NS = 150, BLOCK_NS = 20000000, SAMPLE_SIGNAL = 33 };

static long long nanoseconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static double lost_share(bool is_traced, long long between_calls)
{
    /* glibc would not block this signal. While it is pending, its timer rests. */
    const unsigned long mask = 1UL << (SAMPLE_SIGNAL - 1);
    syscall(SYS_rt_sigprocmask, is_traced ? SIG_UNBLOCK : SIG_BLOCK, &mask, NULL, sizeof mask);
    long long lost = 0, last = nanoseconds_of(CLOCK_MONOTONIC);
    long long next_call = last + between_calls;
    for (const long long end = last + BLOCK_NS; last < end;) {
        if (between_calls > 0 && last > next_call) {
            (is_traced ? MPI_Barrier : PMPI_Barrier)(MPI_COMM_SELF);
            next_call = last + between_calls;
        }
        long long now = nanoseconds_of(CLOCK_MONOTONIC);
        lost += now - last > SHORTEST_GAP_NS ? now - last : 0;
        last = now;
    }
    return (double)lost / BLOCK_NS;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static double descend(long frames, bool is_traced, long long between)
{
    volatile double locals[32];
    locals[0] =
        frames > 0 ? descend(frames - 1, is_traced, between) : lost_share(is_traced, between);
    return locals[0];
}

static long long time_of_other_threads(void)
{
    return nanoseconds_of(CLOCK_PROCESS_CPUTIME_ID) - nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
}

/* Prints what each pair of blocks adds, and last the share of the sampler's own thread. */
int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    MPI_Init(&argc, &argv);
    long pairs = strtol(argv[1], NULL, 10), frames = strtol(argv[2], NULL, 10);
    long long between = strtol(argv[3], NULL, 10) * 1000;
    long long others = time_of_other_threads();
    for (long pair = 0; pair < pairs; pair++) {
        double plain = descend(frames, false, between);
        printf("%.6f\n", descend(frames, true, between) - plain);
    }
    printf("%.6f\n", (double)(time_of_other_threads() - others) / (2.0 * (double)pairs * BLOCK_NS));
    MPI_Finalize();
    return 0;
}

/* Prints the share of a computing thread's time that goes to anything else: signals, other threads
 * and MPI calls. The thread only reads the clock, so each of those shows as a gap.
 *
 * usage: interruptions SECONDS FRAMES MICROSECONDS_BETWEEN_CALLS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Longer gaps are the machine's stalls, which would drown the rest. */
enum { SHORTEST_GAP_NS = 150, LONGEST_GAP_NS = 500000 };

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static double lost_share(long long length, long long between_calls)
{
    long long lost = 0, last = now_ns();
    long long next_call = last + between_calls;
    for (const long long end = last + length; last < end;) {
        if (between_calls > 0 && last > next_call) {
            MPI_Barrier(MPI_COMM_SELF);
            next_call = last + between_calls;
        }
        long long now = now_ns();
        if (now - last > SHORTEST_GAP_NS && now - last < LONGEST_GAP_NS)
            lost += now - last;
        last = now;
    }
    return (double)lost / (double)length;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static double descend(long frames, long long length, long long between)
{
    volatile double locals[32];
    locals[0] = frames > 0 ? descend(frames - 1, length, between) : lost_share(length, between);
    return locals[0];
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    MPI_Init(&argc, &argv);
    printf("%.6f\n", descend(strtol(argv[2], NULL, 10), (long long)(strtod(argv[1], NULL) * 1e9),
                             strtol(argv[3], NULL, 10) * 1000));
    MPI_Finalize();
    return 0;
}

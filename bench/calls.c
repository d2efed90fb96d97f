/* Times a loop of cheap MPI calls, for bench/overhead.py.
 * Usage: calls allreduce|iallreduce|test|pingpong CALLS [floor]
 * With "floor", each call gets two counter reads and two 16-byte stores: what any tracer needs. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RING = 4096, WARM_UP = 20000 };

static volatile struct {
    uint64_t what;
    uint64_t when;
} ring[RING];
static unsigned cursor;

static inline void stamp(void)
{
    uint64_t ticks;
#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#else
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    unsigned place = cursor++ % RING;
    ring[place].what = place;
    ring[place].when = ticks;
}

#define CALL(call)                                                                                 \
    do {                                                                                           \
        if (stamps)                                                                                \
            stamp();                                                                               \
        call;                                                                                      \
        if (stamps)                                                                                \
            stamp();                                                                               \
    } while (0)

static void allreduce(long calls, int stamps)
{
    double value = 1, sum;
    for (long call = 0; call < calls; call++)
        CALL(MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
}

static void iallreduce(long calls, int stamps)
{
    double value = 1, sum;
    MPI_Request request;
    for (long call = 0; call < calls; call += 2) {
        CALL(MPI_Iallreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request));
        CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
}

static void test(long calls, int stamps)
{
    int done;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    for (long call = 0; call < calls; call++)
        CALL(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* One "call" is one message's way from a rank to the other. */
static void pingpong(long calls, int stamps)
{
    int rank;
    double value = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long call = 0; call < calls; call++) {
        if (call % 2 == rank)
            CALL(MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD));
        else
            CALL(MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static long peak_memory_kb(void)
{
    char line[256];
    long peak = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long calls, int stamps);
    } loops[] = {
        {"allreduce", allreduce}, {"iallreduce", iallreduce}, {"test", test}, {"pingpong", pingpong}};
    size_t chosen = 0;
    while (argc >= 3 && chosen < sizeof loops / sizeof *loops && strcmp(argv[1], loops[chosen].name) != 0)
        chosen++;
    if (argc < 3 || chosen == sizeof loops / sizeof *loops) {
        fprintf(stderr, "usage: %s allreduce|iallreduce|test|pingpong CALLS [floor]\n", argv[0]);
        return 2;
    }
    long calls = strtol(argv[2], NULL, 10);
    int stamps = argc > 3, rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    loops[chosen].run(WARM_UP, stamps);
    double start = now_ns();
    loops[chosen].run(calls, stamps);
    double each = (now_ns() - start) / (double)calls;
    if (rank == 0)
        printf("{\"call_ns\": %.3f, \"peak_kb\": %ld, \"calls\": %ld}\n", each, peak_memory_kb(),
               calls + WARM_UP);
    fflush(stdout);
    MPI_Finalize();
    return 0;
}

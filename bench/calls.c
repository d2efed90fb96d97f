/* Times a loop of cheap MPI calls, for bench/overhead.py.
 * Usage: calls allreduce|iallreduce|test|pingpong CALLS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WARM_UP = 20000 };

static void allreduce(long calls)
{
    double value = 1, sum;
    for (long call = 0; call < calls; call++)
        MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void iallreduce(long calls)
{
    double value = 1, sum;
    MPI_Request request;
    for (long call = 0; call < calls; call += 2) {
        MPI_Iallreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void test(long calls)
{
    int done;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    for (long call = 0; call < calls; call++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* One "call" is one message's way from a rank to the other. */
static void pingpong(long calls)
{
    int rank;
    double value = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long call = 0; call < calls; call++) {
        if (call % 2 == rank)
            MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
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
        void (*run)(long calls);
    } loops[] = {{"allreduce", allreduce},
                 {"iallreduce", iallreduce},
                 {"test", test},
                 {"pingpong", pingpong}};
    size_t chosen = 0;
    while (argc >= 3 && chosen < sizeof loops / sizeof *loops &&
           strcmp(argv[1], loops[chosen].name) != 0)
        chosen++;
    if (argc < 3 || chosen == sizeof loops / sizeof *loops) {
        fprintf(stderr, "usage: %s allreduce|iallreduce|test|pingpong CALLS\n", argv[0]);
        return 2;
    }
    long calls = strtol(argv[2], NULL, 10);
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    loops[chosen].run(WARM_UP);
    double start = now_ns();
    loops[chosen].run(calls);
    double each = (now_ns() - start) / (double)calls;
    if (rank == 0)
        printf("{\"call_ns\": %.3f, \"peak_kb\": %ld, \"calls\": %ld}\n", each, peak_memory_kb(),
               calls + WARM_UP);
    fflush(stdout);
    MPI_Finalize();
    return 0;
}

/* Times a loop of cheap MPI calls, for bench/overhead.py.
 * Usage: calls allreduce|iallreduce|test|pingpong CALLS [FLOOR-LIBRARY]
 * The machine's speed changes from second to second. So with a floor library, short blocks of
 * untraced calls (PMPI), of the floor's and of the preloaded tracer's take turns in one process. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCK = 20000 };

struct mpi {
    __typeof__(MPI_Allreduce) *allreduce;
    __typeof__(MPI_Iallreduce) *iallreduce;
    __typeof__(MPI_Wait) *wait;
    __typeof__(MPI_Test) *test;
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *recv;
};

static void allreduce(const struct mpi *mpi, long calls)
{
    double value = 1, sum;
    for (long call = 0; call < calls; call++)
        mpi->allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void iallreduce(const struct mpi *mpi, long calls)
{
    double value = 1, sum;
    MPI_Request request;
    for (long call = 0; call < calls; call += 2) {
        mpi->iallreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        mpi->wait(&request, MPI_STATUS_IGNORE);
    }
}

static void test(const struct mpi *mpi, long calls)
{
    int done;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    for (long call = 0; call < calls; call++)
        mpi->test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* One "call" is one message's way from a rank to the other. */
static void pingpong(const struct mpi *mpi, long calls)
{
    int rank;
    double value = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long call = 0; call < calls; call++) {
        if (call % 2 == rank)
            mpi->send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            mpi->recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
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

static struct mpi load_floor(const char *path)
{
    void *floor = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!floor) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return (struct mpi){dlsym(floor, "MPI_Allreduce"), dlsym(floor, "MPI_Iallreduce"),
                        dlsym(floor, "MPI_Wait"),      dlsym(floor, "MPI_Test"),
                        dlsym(floor, "MPI_Send"),      dlsym(floor, "MPI_Recv")};
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const struct mpi *mpi, long calls);
    } loops[] = {{"allreduce", allreduce},
                 {"iallreduce", iallreduce},
                 {"test", test},
                 {"pingpong", pingpong}};
    size_t chosen = 0;
    while (argc >= 3 && chosen < sizeof loops / sizeof *loops &&
           strcmp(argv[1], loops[chosen].name) != 0)
        chosen++;
    if (argc < 3 || chosen == sizeof loops / sizeof *loops) {
        fprintf(stderr, "usage: %s allreduce|iallreduce|test|pingpong CALLS [FLOOR]\n", argv[0]);
        return 2;
    }
    long calls = strtol(argv[2], NULL, 10);
    int rank;
    struct mpi ways[] = {
        {MPI_Allreduce, MPI_Iallreduce, MPI_Wait, MPI_Test, MPI_Send, MPI_Recv},
        {PMPI_Allreduce, PMPI_Iallreduce, PMPI_Wait, PMPI_Test, PMPI_Send, PMPI_Recv},
        argc > 3 ? load_floor(argv[3]) : (struct mpi){0},
    };
    double spent_ns[3] = {0};
    long blocks = (calls + BLOCK - 1) / BLOCK;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Block -1 is the warm-up. */
    for (long block = -1; block < blocks; block++) {
        for (int way = 0; way < (argc > 3 ? 3 : 1); way++) {
            double start = now_ns();
            loops[chosen].run(&ways[way], BLOCK);
            spent_ns[way] += block >= 0 ? now_ns() - start : 0;
        }
    }
    double timed = (double)blocks * BLOCK;
    if (rank == 0)
        printf("{\"traced_ns\": %.2f, \"plain_ns\": %.2f, \"floor_ns\": %.2f, \"peak_kb\": %ld, "
               "\"calls\": %ld}\n",
               spent_ns[0] / timed, spent_ns[1] / timed, spent_ns[2] / timed, peak_memory_kb(),
               (blocks + 1) * BLOCK);
    fflush(stdout);
    MPI_Finalize();
    return 0;
}

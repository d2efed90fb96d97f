/* Times a loop of cheap MPI calls, for bench/overhead.py.
 * Usage: calls LOOP|FORTRAN-LIBRARY CALLS [FLOOR-LIBRARY]
 * The machine's speed changes from second to second. So with a floor library, short blocks of
 * untraced calls (PMPI), of the floor's and of the preloaded tracer's take turns in one process. */
#include "loops.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCK = 20000 };

typedef long loop(const struct mpi *mpi, long calls);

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

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(2);
    }
    return library;
}

static void (*fortran_loop)(long calls);

/* Fortran cannot go past a tracer, so the other two ways stay in C. */
static long fortran(const struct mpi *mpi, long calls)
{
    if (!mpi->is_traced)
        return allreduce(mpi, calls);
    fortran_loop(calls);
    return calls;
}

static loop *choose(const char *name)
{
#define LOOP(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        loop *run;
    } loops[] = {LOOP(allreduce), LOOP(iallreduce), LOOP(alltoallv), LOOP(halo),      LOOP(tags),
                 LOOP(sizes),     LOOP(vector),     LOOP(deep),      LOOP(sendrecv),  LOOP(large),
                 LOOP(startall),  LOOP(startall12), LOOP(test),      LOOP(testany),   LOOP(testall),
                 LOOP(iprobe),    LOOP(waitany),    LOOP(pingpong),  LOOP(scattered), LOOP(put)};
    for (size_t index = 0; index < sizeof loops / sizeof *loops; index++)
        if (strcmp(name, loops[index].name) == 0)
            return loops[index].run;
    fortran_loop = (void (*)(long))dlsym(load(name), "fortran_loop");
    return fortran;
}

/* Instructions are counted in this function alone. */
__attribute__((noipa)) static long timed_block(loop *run, const struct mpi *mpi)
{
    return run(mpi, BLOCK);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s LOOP|FORTRAN-LIBRARY CALLS [FLOOR-LIBRARY]\n", argv[0]);
        return 2;
    }
    loop *run = choose(argv[1]);
    long blocks = (strtol(argv[2], NULL, 10) + BLOCK - 1) / BLOCK;
    void *floor = argc > 3 ? load(argv[3]) : NULL;
#define TRACED(name, parameters, arguments) MPI_##name,
#define UNTRACED(name, parameters, arguments) PMPI_##name,
#define FLOOR(name, parameters, arguments) floor ? dlsym(floor, "MPI_" #name) : NULL,
    const struct mpi ways[] = {{FOR_EACH_WRAPPED(TRACED) true},
                               {FOR_EACH_WRAPPED(UNTRACED) false},
                               {FOR_EACH_WRAPPED(FLOOR) false}};
    int rank, way_count = floor ? 3 : 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    long in_block = 0;
    for (int way = 0; way < way_count; way++)
        in_block = run(&ways[way], BLOCK); /* the warm-up */
    double spent_ns[3] = {0};
    for (long block = 0; block < blocks; block++) {
        for (int way = 0; way < way_count; way++) {
            double start = now_ns();
            timed_block(run, &ways[way]);
            spent_ns[way] += now_ns() - start;
        }
    }
    double timed = (double)(blocks * in_block);
    if (rank == 0)
        printf("{\"traced_ns\": %.2f, \"plain_ns\": %.2f, \"floor_ns\": %.2f, \"peak_kb\": %ld, "
               "\"calls\": %ld, \"timed_calls\": %ld}\n",
               spent_ns[0] / timed, spent_ns[1] / timed, spent_ns[2] / timed, peak_memory_kb(),
               (blocks + 1) * in_block, blocks * in_block);
    fflush(stdout);
    MPI_Finalize();
    return 0;
}

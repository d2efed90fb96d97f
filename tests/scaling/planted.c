/* Programs that stop scaling for a known reason. Each rank prints when it began and ended.
 * Sleeps stand in for computing, so that eight ranks scale on two cores. */
#include "../sampling/work.h"

#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <tlog.h>

enum { steps = 2 };

static int rank, size;

static void rest(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
}

static void work(const char *region, double seconds)
{
    tlog_begin(region);
    rest(seconds);
    tlog_end(region);
}

static void serial(void)
{
    if (rank == 0)
        work("setup", 0.1);
    MPI_Barrier(MPI_COMM_WORLD);
    work("solve", 0.2 / size);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void combine_slowly(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    rest(0.05);
}

/* The reduction takes 50 ms more with each doubling of the ranks. */
static void collective(void)
{
    MPI_Op slow;
    int value = 0;
    MPI_Op_create(combine_slowly, 1, &slow);
    work("solve", 0.24 / size);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, slow, MPI_COMM_WORLD);
    MPI_Op_free(&slow);
}

static void threads(void)
{
    work("setup", 0.1);
#pragma omp parallel
    work("solve", 0.2 / omp_get_num_threads());
    MPI_Barrier(MPI_COMM_WORLD);
}

WORKER(read_mesh)
WORKER(solve)

static void sampled(void)
{
    if (rank == 0)
        read_mesh(0.1);
    MPI_Barrier(MPI_COMM_WORLD);
    solve(0.1 / size);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    double begin = seconds_of(CLOCK_MONOTONIC);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < steps; step++) {
        if (strcmp(argv[1], "serial") == 0)
            serial();
        else if (strcmp(argv[1], "collective") == 0)
            collective();
        else if (strcmp(argv[1], "threads") == 0)
            threads();
        else
            sampled();
    }
    /* A summary needs more calls than its log holds. */
    for (int call = 0; argc > 2 && call < 500000; call++)
        MPI_Barrier(MPI_COMM_SELF);
    printf("%.6f %.6f\n", begin, seconds_of(CLOCK_MONOTONIC));
    MPI_Finalize();
    return 0;
}

/* Times empty parallel regions, for bench/openmp.py. Usage: regions THREADS BLOCKS
 * It prints the nanoseconds of a region in each block, which is long enough to hold each thread's
 * flushes. It stops itself before each, so that a traced and an untraced copy can take turns. */
#include <mpi.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 8192, WARM_UP = 256 };

static double time_regions(int threads, int regions)
{
    double start = omp_get_wtime();
    for (int region = 0; region < regions; region++) {
#pragma omp parallel num_threads(threads)
        __asm__ volatile("");
    }
    return (omp_get_wtime() - start) * 1e9 / regions;
}

int main(int argc, char **argv)
{
    int threads = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    long blocks = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || blocks < 1) {
        fprintf(stderr, "usage: %s THREADS BLOCKS\n", argv[0]);
        return 2;
    }
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    time_regions(threads, BLOCK);
    for (long block = 0; block < blocks; block++) {
        raise(SIGSTOP);
        time_regions(threads, WARM_UP);
        printf("%.2f\n", time_regions(threads, BLOCK));
    }
    raise(SIGSTOP);
    MPI_Finalize();
    return 0;
}

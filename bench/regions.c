/* Times empty parallel regions, for bench/openmp.py. Usage: regions THREADS BLOCKS
 * It prints the nanoseconds of a region in the median block. A block is long enough to hold each
 * thread's flushes, and the median leaves out the blocks in which the machine was elsewhere. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 8192, MOST_BLOCKS = 1000 };

static int compare(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

static double time_block(int threads)
{
    double start = omp_get_wtime();
    for (int region = 0; region < BLOCK; region++) {
#pragma omp parallel num_threads(threads)
        __asm__ volatile("");
    }
    return (omp_get_wtime() - start) * 1e9 / BLOCK;
}

int main(int argc, char **argv)
{
    int threads = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    long blocks = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || blocks < 1 || blocks > MOST_BLOCKS) {
        fprintf(stderr, "usage: %s THREADS BLOCKS\n", argv[0]);
        return 2;
    }
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    static double times[MOST_BLOCKS];
    time_block(threads);
    for (long block = 0; block < blocks; block++)
        times[block] = time_block(threads);
    qsort(times, (size_t)blocks, sizeof *times, compare);
    printf("%.2f\n", times[blocks / 2]);
    MPI_Finalize();
    return 0;
}

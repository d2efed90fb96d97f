/* Times empty parallel regions, for bench/openmp.py. Usage: regions THREADS BLOCKS
 * It prints the nanoseconds of a region in the median block. A block is long enough to hold each
 * thread's flushes, and the median leaves out the blocks in which the machine was elsewhere.
 *
 * The machine's speed changes from second to second. So under libgomp, blocks that call it directly
 * take turns with the others, and it prints their time and the median difference instead. */
#include <dlfcn.h>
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

static double median(double *values, long count)
{
    qsort(values, (size_t)count, sizeof *values, compare);
    return values[count / 2];
}

typedef void start_region(void (*body)(void *), void *data, unsigned threads, unsigned flags);

static void empty_body(void *data)
{
    (void)data;
}

static double time_block(int threads, start_region *directly)
{
    double start = omp_get_wtime();
    for (int region = 0; region < BLOCK; region++) {
        if (directly) {
            directly(empty_body, NULL, (unsigned)threads, 0);
        } else {
#pragma omp parallel num_threads(threads)
            __asm__ volatile("");
        }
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
    void *program = dlopen(NULL, RTLD_LAZY);
    start_region *libgomp =
        dlsym(program, "__kmpc_fork_call") ? NULL : (start_region *)dlsym(program, "GOMP_parallel");
    static double times[MOST_BLOCKS], added[MOST_BLOCKS];
    time_block(threads, NULL);
    for (long block = 0; block < blocks; block++) {
        times[block] = time_block(threads, libgomp);
        added[block] = libgomp ? time_block(threads, NULL) - times[block] : 0;
    }
    printf("%.2f %.2f\n", median(times, blocks), median(added, blocks));
    MPI_Finalize();
    return 0;
}

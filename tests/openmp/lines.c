/* Eight uneven regions that begin with inlined code, and one that ends in a jump to MPI. */
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

static void nap(int milliseconds)
{
    usleep(1000 * milliseconds);
}

static void work(int milliseconds)
{
    nap(omp_get_thread_num() == 0 ? milliseconds : 1);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    omp_set_num_threads(2);
#pragma omp parallel
    nap(1);
#pragma omp parallel
    work(60);
#pragma omp parallel
    work(61);
#pragma omp parallel
    work(62);
#pragma omp parallel
    work(63);
#pragma omp parallel
    work(64);
#pragma omp parallel
    work(65);
#pragma omp parallel
    work(66);
#pragma omp parallel
    work(67);
#pragma omp parallel num_threads(1)
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

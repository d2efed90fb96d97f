/* The program behind the raw logs in hybrid/, run on 1 rank under libgomp. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    for (int round = 0; round < 6; round++) {
#pragma omp parallel num_threads(round < 4 ? 2 : 1)
        {
#pragma omp master
            MPI_Barrier(MPI_COMM_WORLD);
#pragma omp barrier
            usleep(1000);
        }
    }
    MPI_Finalize();
    return 0;
}

/* Makes calls of many kinds, on two threads, until it is killed. */
#include <mpi.h>
#include <unistd.h>

static volatile double sink;

static void compute(int steps)
{
    for (int step = 0; step < steps; step++)
        sink += 1;
}

int main(int argc, char **argv)
{
    int level, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0;; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int step = 0; step < 100; step++) {
            int in, done = 0;
            MPI_Request requests[2];
            MPI_Irecv(&in, 1, MPI_INT, 1 - rank, step, comm, &requests[0]);
            MPI_Isend(&round, 1, MPI_INT, 1 - rank, step, comm, &requests[1]);
#pragma omp parallel num_threads(2)
            compute(1000);
            MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        }
        compute(500000);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
        usleep(20000);
    }
}

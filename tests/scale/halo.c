/* A small job of any size: two halo exchanges on a torus, and a reduction in each row. Each rank
 * prints when it left MPI_Init, and when it entered and left MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { STEPS = 3, HALO = 64 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void start_halos(MPI_Comm torus, int dimension, MPI_Request requests[4])
{
    static double sent[2][HALO], received[2][HALO];
    int peers[2];
    MPI_Cart_shift(torus, dimension, 1, &peers[0], &peers[1]);
    for (int side = 0; side < 2; side++) {
        MPI_Irecv(received[side], HALO, MPI_DOUBLE, peers[side], side, torus, &requests[side]);
        MPI_Isend(sent[side], HALO, MPI_DOUBLE, peers[!side], side, torus, &requests[2 + side]);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double started = now();
    int size, dimensions[2] = {0, 0};
    MPI_Comm torus, row;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, dimensions);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dimensions, (int[]){1, 1}, 0, &torus);
    MPI_Cart_sub(torus, (int[]){1, 0}, &row);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[4];
        MPI_Status statuses[4];
        double own = 1, sum;
        start_halos(torus, 0, requests);
        MPI_Waitall(4, requests, statuses);
        start_halos(torus, 1, requests);
        MPI_Waitall(4, requests, statuses);
        MPI_Iallreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, row, requests);
        MPI_Wait(requests, statuses);
    }
    MPI_Comm_free(&row);
    MPI_Comm_free(&torus);
    MPI_Barrier(MPI_COMM_WORLD);
    double ending = now();
    MPI_Finalize();
    printf("times %.6f %.6f %.6f\n", started, ending, now());
    return 0;
}

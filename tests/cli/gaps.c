/* What rank 0 does between its tests for rank 1's message: gaps work|sleep. It prints the time that
 * it spent so, by its own clock. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double fill_gap(int sleeps)
{
    double begin = now(), end;
    if (sleeps)
        usleep(1000);
    while ((end = now()) < begin + 7e-7) {
    }
    return end - begin;
}

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Request request;
        double gaps = 0;
        int sleeps = strcmp(argv[1], "sleep") == 0;
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
            gaps += fill_gap(sleeps);
        printf("%f\n", gaps);
    } else {
        usleep(600000);
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}

/* late PATTERN STEPS MICROSECONDS [die | FILE]: in each step the last rank sleeps, and rank 0
 * waits.
 *
 * PATTERN is "one-way" (a message), "barrier", or "slow-barriers" (two barriers far apart, with
 * messages in between). With FILE, the ranks pause half-way until that file exists.
 * Rank 0 prints how long it was in the steps' calls, and the last rank how long it slept. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *pattern = argv[1];
    const char *ending = argc > 4 ? argv[4] : "";
    int steps = atoi(argv[2]);
    int last = size - 1;
    double slept = 0;
    for (int step = 0; step < steps; step++) {
        if (rank == last) {
            double start = MPI_Wtime();
            usleep((useconds_t)atoi(argv[3]));
            slept += MPI_Wtime() - start;
        }
        if (strcmp(pattern, "barrier") == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        else if (rank == last)
            MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        else if (rank == 0)
            MPI_Recv(&value, 1, MPI_INT, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (step == steps / 2 && *ending == '/') {
            printf("half-way\n");
            fflush(stdout);
            while (access(ending, F_OK) != 0)
                usleep(10000);
        }
    }
    if (rank == last)
        printf("slept %.6f\n", slept);
    fflush(stdout);
    if (strcmp(ending, "die") == 0) {
        usleep(100000);
        raise(SIGKILL);
    }
    MPI_Finalize();
    return 0;
}

/* late PATTERN STEPS MICROSECONDS [die | FILE]: in each step the last rank sleeps, and rank 0 waits
 * for it in a "barrier", or for a "one-way" message. With FILE, all pause half-way until it exists.
 * Rank 0 prints its true waiting in seconds, by the machine's one wall clock. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_STEPS = 10000 };
static double arrivals[MOST_STEPS], late_arrivals[MOST_STEPS];

/* Straight from the C library, past libfaketime. */
static double true_time(void)
{
    static int (*get_time)(clockid_t, struct timespec *);
    if (!get_time)
        *(void **)&get_time = dlsym(dlopen("libc.so.6", RTLD_NOW), "clock_gettime");
    struct timespec now;
    get_time(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void pass_on(double *data, int count, int rank, int last)
{
    if (rank == last)
        MPI_Send(data, count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    else if (rank == 0)
        MPI_Recv(data, count, MPI_DOUBLE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size;
    true_time();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *ending = argc > 4 ? argv[4] : "";
    int steps = (int)strtol(argv[2], NULL, 10);
    int last = size - 1;
    for (int step = 0; step < steps; step++) {
        if (rank == last)
            usleep((useconds_t)strtol(argv[3], NULL, 10));
        arrivals[step] = late_arrivals[step] = true_time();
        if (strcmp(argv[1], "barrier") == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        else
            pass_on(late_arrivals + step, 1, rank, last);
        if (step == steps / 2 && *ending == '/') {
            if (rank == 0)
                dprintf(STDOUT_FILENO, "half-way\n");
            while (access(ending, F_OK) != 0)
                usleep(10000);
        }
    }
    pass_on(late_arrivals, steps, rank, last);
    double waited = 0;
    for (int step = 0; step < steps; step++)
        waited += late_arrivals[step] > arrivals[step] ? late_arrivals[step] - arrivals[step] : 0;
    if (rank == 0)
        dprintf(STDOUT_FILENO, "waited %.6f\n", waited);
    if (strcmp(ending, "die") == 0) {
        usleep(rank == 0 ? 100000 : 10000000);
        raise(SIGKILL);
    }
    MPI_Finalize();
    return 0;
}

/* phases KIND: runs whose last seconds are unlike the rest, or that have many threads.
 *
 *   script   reads commands, as an interpreter does, one of which takes all steps
 *   lone     rank 1 works all the time, while rank 0 waits in one barrier
 *   turn     rank 0 is the slow one for most of the run, and rank 1 at its end
 *   alone N  each rank takes N steps by itself
 *   uneven N in each of N steps, rank 1 works three times as long as the others
 *   team     parallel regions of eight threads
 *   timers   two threads spend their time in omp_get_wtime
 *   late     many calls without threads, and then regions of the default size
 */
#include <mpi.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 100000 };

static int rank, word;

static void work(double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
    }
}

__attribute__((noinline)) static void steps(int count, double seconds, MPI_Comm comm)
{
    for (int step = 0; step < count; step++) {
        work(seconds);
        MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_MAX, comm);
        MPI_Barrier(comm);
    }
}

static void script(void)
{
    for (int command = 0; command < 2000; command++) {
        MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (command == 1990)
            steps(4 * STEPS, 1e-6, MPI_COMM_WORLD);
    }
}

static void team(int threads)
{
    for (int step = 0; step < STEPS / 2; step++) {
#pragma omp parallel num_threads(threads)
        work(1e-6);
        MPI_Barrier(MPI_COMM_SELF);
    }
}

static void timers(void)
{
    for (int step = 0; step < STEPS / 2; step++) {
#pragma omp parallel num_threads(2)
        for (double end = omp_get_wtime() + 20e-6; omp_get_wtime() < end;) {
        }
        MPI_Barrier(MPI_COMM_SELF);
    }
}

int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "script") == 0) {
        script();
    } else if (strcmp(argv[1], "lone") == 0) {
        steps(rank == 1 ? STEPS : 0, 10e-6, MPI_COMM_SELF);
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(argv[1], "turn") == 0) {
        steps(STEPS / 2, rank == 0 ? 25e-6 : 0, MPI_COMM_WORLD);
        steps(STEPS / 4, rank == 1 ? 46e-6 : 0, MPI_COMM_WORLD);
    } else if (strcmp(argv[1], "alone") == 0) {
        steps((int)strtol(argv[2], NULL, 10), 0, MPI_COMM_SELF);
    } else if (strcmp(argv[1], "uneven") == 0) {
        steps((int)strtol(argv[2], NULL, 10), rank == 1 ? 6e-6 : 2e-6, MPI_COMM_WORLD);
    } else if (strcmp(argv[1], "timers") == 0) {
        timers();
    } else if (strcmp(argv[1], "late") == 0) {
        steps(5 * STEPS, 0, MPI_COMM_SELF);
        team(omp_get_max_threads());
    } else {
        team(8);
    }
    MPI_Finalize();
    return 0;
}

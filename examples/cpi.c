/* Pi by the midpoint rule, marked up with tlog's own calls.
 *
 *   mpicc -g cpi.c -ltlog -o cpi && mpiexec -n 4 ./cpi
 *
 * The run leaves a folder with the OTF2 trace, MPI calls included, and the classic trace.log. */
#include <mpi.h>
#include <stdio.h>
#include <tlog.h>

enum { ROUNDS = 10, INTERVALS_A_ROUND = 1000000 };

static double integrate(int intervals, int rank, int ranks)
{
    const double width = 1.0 / intervals;
    double sum = 0;
    for (int i = rank; i < intervals; i += ranks) {
        const double x = width * (i + 0.5);
        sum += 4 / (1 + x * x);
    }
    return width * sum;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    tlog_initialize();
    tlog_name_event(TLOG_EVENT_1_IN, "integrate");

    double pi = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        /* A named region; regions nest. */
        tlog_begin("round");
        int intervals = round * INTERVALS_A_ROUND;
        MPI_Bcast(&intervals, 1, MPI_INT, 0, MPI_COMM_WORLD);

        /* A numbered interval, here with an argument. */
        tlog_log2(TLOG_EVENT_1_IN, intervals);
        const double part = integrate(intervals, rank, ranks);
        tlog_log(TLOG_EVENT_1_OUT);

        MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
        tlog_end("round");

        /* A numbered instant. */
        tlog_log(TLOG_EVENT_2);
    }
    tlog_mark("converged");
    if (rank == 0)
        printf("pi is about %.12f\n", pi);

    tlog_finalize();
    MPI_Finalize();
    return 0;
}

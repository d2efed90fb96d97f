/* hidden SHARE: two ranks swap messages, and sleep for that share of the exchange's own time
 * between its start and its wait. Each prints the share that was
 * hidden. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BYTES = 256 << 10, ROUNDS = 9 };
static char sent[BYTES], received[BYTES];

static void start(int peer, MPI_Request *requests)
{
    MPI_Irecv(received, BYTES, MPI_CHAR, peer, 0, MPI_COMM_WORLD, requests);
    MPI_Isend(sent, BYTES, MPI_CHAR, peer, 0, MPI_COMM_WORLD, requests + 1);
}

static double time_alone(int peer)
{
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Barrier(MPI_COMM_WORLD);
        double begin = MPI_Wtime();
        start(peer, requests);
        MPI_Waitall(2, requests, statuses);
        MPI_Barrier(MPI_COMM_WORLD);
        double time = MPI_Wtime() - begin;
        least = time < least ? time : least;
    }
    return least;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Pcontrol(0);
    double alone = time_alone(1 - rank);
    MPI_Pcontrol(1);
    double hidden = 0;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Barrier(MPI_COMM_WORLD);
        double begin = MPI_Wtime();
        start(1 - rank, requests);
        double before = MPI_Wtime();
        usleep((useconds_t)(strtod(argv[1], NULL) * alone * 1e6));
        double slept = MPI_Wtime() - before;
        MPI_Waitall(2, requests, statuses);
        double inside = MPI_Wtime() - begin - slept;
        hidden += inside < alone ? alone - inside : 0;
    }
    printf("%.4f\n", hidden / alone / ROUNDS);
    MPI_Finalize();
    return 0;
}

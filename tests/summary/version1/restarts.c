/* Made run.tar.xz on two ranks, with --mode summary --keep-raw on --reference off. */
#include <mpi.h>

enum { PAIRS = 20, ROUNDS = 3000 };

int main(int argc, char **argv)
{
    static int in[PAIRS], out[PAIRS];
    MPI_Request requests[2 * PAIRS];
    MPI_Status statuses[2 * PAIRS];
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int tag = 0; tag < PAIRS; tag++) {
        MPI_Recv_init(&in[tag], 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &requests[tag]);
        MPI_Send_init(&out[tag], 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &requests[PAIRS + tag]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Startall(2 * PAIRS, requests);
        MPI_Waitall(2 * PAIRS, requests, statuses);
    }
    MPI_Finalize();
    return 0;
}

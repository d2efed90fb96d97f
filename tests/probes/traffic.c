/* Two ranks repeat one kind of communication: MODE BYTES REPEATS. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char out[1 << 22], in[1 << 22];

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int peer = 1 - rank, bytes = (int)strtol(argv[2], NULL, 10);
    for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status statuses[2];
        if (!strcmp(argv[1], "sendrecv")) {
            MPI_Sendrecv(out, bytes, MPI_BYTE, peer, 0, in, bytes, MPI_BYTE, peer, 0,
                         MPI_COMM_WORLD, statuses);
            continue;
        }
        if (!strcmp(argv[1], "ialltoall")) {
            MPI_Ialltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD, requests);
        } else {
            MPI_Irecv(in, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(out, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[1]);
        }
        usleep(50000);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Finalize();
    return 0;
}

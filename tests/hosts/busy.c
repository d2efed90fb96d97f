/* busy PATTERN STEPS [FILE BYTES]: makes many calls that involve no other rank. Then rank 0 adds
 * BYTES to FILE, before MPI_Finalize and again after it, and fails if it cannot. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAIRS = 8, TAG = 30000, COUNT = 300 };
static double sent[COUNT], received[PAIRS][COUNT];
static MPI_Request requests[2 * PAIRS];
static MPI_Status statuses[2 * PAIRS];

static void step(const char *pattern)
{
    MPI_Comm self = MPI_COMM_SELF;
    if (strcmp(pattern, "collectives") == 0) {
        MPI_Allreduce(sent, received, COUNT, MPI_DOUBLE, MPI_SUM, self);
    } else if (strcmp(pattern, "sendrecv") == 0) {
        MPI_Sendrecv(sent, COUNT, MPI_DOUBLE, 0, TAG, received, COUNT, MPI_DOUBLE, 0, TAG, self,
                     statuses);
    } else if (strcmp(pattern, "requests") == 0) {
        for (int pair = 0; pair < PAIRS; pair++) {
            MPI_Irecv(received[pair], COUNT, MPI_DOUBLE, 0, TAG, self, requests + 2 * pair);
            MPI_Isend(sent, COUNT, MPI_DOUBLE, 0, TAG, self, requests + 2 * pair + 1);
        }
        MPI_Waitall(2 * PAIRS, requests, statuses);
    } else {
        MPI_Startall(2 * PAIRS, requests);
        MPI_Waitall(2 * PAIRS, requests, statuses);
    }
}

static int write_output(const char *path, size_t bytes)
{
    char *data = calloc(1, bytes);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    int failed = write(file, data, bytes) != (ssize_t)bytes || close(file) != 0;
    if (failed)
        perror(path);
    free(data);
    return failed;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int pair = 0; pair < PAIRS && strcmp(argv[1], "persistent") == 0; pair++) {
        MPI_Recv_init(received[pair], COUNT, MPI_DOUBLE, 0, TAG, MPI_COMM_SELF,
                      requests + 2 * pair);
        MPI_Send_init(sent, COUNT, MPI_DOUBLE, 0, TAG, MPI_COMM_SELF, requests + 2 * pair + 1);
    }
    for (int left = (int)strtol(argv[2], NULL, 10); left > 0; left--)
        step(argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    int writes = rank == 0 && argc > 4;
    int failed = writes && write_output(argv[3], (size_t)strtol(argv[4], NULL, 10));
    MPI_Finalize();
    return failed || (writes && write_output(argv[3], (size_t)strtol(argv[4], NULL, 10)));
}

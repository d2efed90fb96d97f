/* crowded HOW: strains a summary's tables. In the first two ways, two ranks then create the files
 * ready-RANK and hang in a receive with tag 7.
 *
 *   request         it was started long ago, and a later one has the same place in the table
 *   comm            its communicator was made amid many that have been freed
 *   many-requests   more are active than fit
 *   many-comms      likewise
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { PLACES = 8192, MANY_REQUESTS = 13000, MANY_COMMS = 600 };

static void pass_requests(int count)
{
    for (int index = 0; index < count; index++) {
        MPI_Request request;
        MPI_Ibarrier(MPI_COMM_SELF, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void pass_comms(int count)
{
    for (int index = 0; index < count; index++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv)
{
    static MPI_Request requests[MANY_REQUESTS];
    int rank = 0, in[2];
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *how = argv[1];
    pass_requests(2000);
    if (strcmp(how, "request") == 0) {
        MPI_Irecv(&in[0], 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, &requests[0]);
        pass_requests(PLACES - 1);
        MPI_Irecv(&in[1], 1, MPI_INT, 1 - rank, 8, MPI_COMM_WORLD, &requests[1]);
        pass_requests(PLACES);
    } else if (strcmp(how, "comm") == 0) {
        pass_comms(100);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Barrier(comm);
        pass_comms(1500);
    } else if (strcmp(how, "many-requests") == 0) {
        for (int index = 0; index < MANY_REQUESTS; index++)
            MPI_Ibarrier(MPI_COMM_SELF, &requests[index]);
        for (int index = 0; index < MANY_REQUESTS; index++)
            MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
    } else {
        for (int index = 0; index < MANY_COMMS; index++) {
            MPI_Comm_dup(MPI_COMM_SELF, &comm);
            MPI_Barrier(comm);
        }
    }
    /* Enough to leave all that out of the last seconds, of which a killed job has more. */
    int ends = strncmp(how, "many", 4) == 0;
    for (int call = 0; call < (ends ? 100000 : 600000); call++)
        MPI_Barrier(MPI_COMM_SELF);
    if (ends)
        return MPI_Finalize();

    FILE *file = fopen(rank ? "ready-1" : "ready-0", "w");
    if (file)
        fclose(file);
    if (comm == MPI_COMM_NULL)
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    else
        MPI_Recv(in, 1, MPI_INT, 1 - rank, 7, comm, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}

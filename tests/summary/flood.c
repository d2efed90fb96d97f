/* One rank sends itself more tags than a summary keeps, and at times one of them is the tag of a
 * steady exchange. Its start and its last seconds have only that exchange. */
#include <mpi.h>

enum { TAGS = 20000, ROUNDS = 5 * TAGS, STEADY_TAG = 7777, OTHER_TAG = 2 * TAGS };

static int in, out;

static void exchange(int source, int tag)
{
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, source, tag, MPI_COMM_WORLD, &request);
    MPI_Send(&out, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Its second tag is what floods. */
static void send_and_receive(int tag)
{
    MPI_Request request;
    MPI_Isend(&out, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &request);
    MPI_Sendrecv(&out, 1, MPI_INT, MPI_PROC_NULL, OTHER_TAG, &in, 1, MPI_INT, 0, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int round = 0; round < 3 * ROUNDS; round++) {
        exchange(0, STEADY_TAG);
        if (round / ROUNDS != 1)
            continue;
        /* A summary counts a wildcard in another way than its send, so no error cancels out. */
        exchange(MPI_ANY_SOURCE, round % TAGS);
        send_and_receive(round % TAGS);
    }
    MPI_Finalize();
    return 0;
}

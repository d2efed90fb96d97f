/* What other projects' test suites do, and tlog once got wrong. */
#include "scenarios.h"

static void truncated(void)
{
    int values[11] = {0};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        for (int tag = 0; tag < 5; tag++)
            MPI_Send(values, 11, MPI_INT, 1, tag, WORLD);
        return;
    }
    MPI_Request request;
    MPI_Status status;
    CHECK(MPI_Recv(values, 10, MPI_INT, 0, 0, WORLD, &status) != MPI_SUCCESS);
    MPI_Irecv(values, 10, MPI_INT, 0, 1, WORLD, &request);
    CHECK(MPI_Wait(&request, &status) != MPI_SUCCESS);
    MPI_Irecv(values, 10, MPI_INT, 0, 2, WORLD, &request);
    CHECK(MPI_Waitall(1, &request, &status) != MPI_SUCCESS);
    for (int tag = 3; tag < 5; tag++) {
        MPI_Message message;
        MPI_Mprobe(0, tag, WORLD, &message, &status);
        CHECK(MPI_Mrecv(values, 10, MPI_INT, &message, &status) != MPI_SUCCESS);
    }
}

/* Rank 0's own block is empty, so the trace has no type for it. */
static void empty_block_in_place(void)
{
    int values[32] = {0}, counts[4], places[4];
    MPI_Datatype types[4];
    MPI_Request request;
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = peer + rank;
        places[peer] = peer * 8 * (int)sizeof(int);
        types[peer] = MPI_INT;
    }
    MPI_Ialltoallw(MPI_IN_PLACE, counts, places, types, values, counts, places, types, WORLD,
                   &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(truncated),
                                                SCENARIO(empty_block_in_place)};
    return argc == 2 ? RUN(scenarios, MPI_THREAD_SINGLE) : 2;
}

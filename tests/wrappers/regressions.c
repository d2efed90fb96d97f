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

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(truncated)};
    return argc == 2 ? RUN(scenarios, MPI_THREAD_SINGLE) : 2;
}

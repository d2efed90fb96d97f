/* The program behind the traces in this folder, run on 2 ranks. With an argument, it was killed
 * while rank 0 waited for a message that never came. */
#include <mpi.h>
#include <signal.h>
#include <tlog.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    tlog_initialize();
    for (int round = 0; round < 5; round++) {
        int in = 0;
        MPI_Request request;
        tlog_log(TLOG_EVENT_1_IN);
        MPI_Irecv(&in, 1, MPI_INT, 1 - rank, round, MPI_COMM_WORLD, &request);
        MPI_Send(&round, 1, MPI_INT, 1 - rank, round, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        tlog_log(TLOG_EVENT_1_OUT);
        tlog_begin("sum");
        MPI_Allreduce(MPI_IN_PLACE, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        tlog_end("sum");
    }
    /* These fill the ring, so that the log has a block. */
    for (int round = 0; argc > 1 && round < 8200; round++)
        MPI_Barrier(MPI_COMM_SELF);
    if (argc > 1 && rank == 0)
        MPI_Recv(&rank, 1, MPI_INT, 1, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (argc > 1) {
        sleep(1);
        raise(SIGKILL);
    }
    tlog_finalize();
    MPI_Finalize();
    return 0;
}

/* Many kinds of dependency in one run. With an argument, rank 1 is killed on the way. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

enum { COUNT = 4096, MOST_RANKS = 8 };
static int out[COUNT * MOST_RANKS], in[COUNT * MOST_RANKS];

static void messages(int left, int right)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Issend(out, COUNT, MPI_INT, right, 1, MPI_COMM_WORLD, &request);
    MPI_Probe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in, COUNT, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);

    MPI_Send_init(out, 1, MPI_INT, left, 2, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    for (int found = 0; !found;)
        MPI_Improbe(right, 2, MPI_COMM_WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void collectives(MPI_Comm ring, MPI_Comm half)
{
    MPI_Request request;
    MPI_Ialltoall(out, COUNT, MPI_INT, in, COUNT, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Neighbor_allgather(out, 4, MPI_INT, in, 4, MPI_INT, ring);
    MPI_Scan(out, in, 4, MPI_INT, MPI_SUM, ring);
    MPI_Gather(out, 4, MPI_INT, in, 4, MPI_INT, 1, ring);
    MPI_Bcast(out, COUNT, MPI_INT, 0, half);
    MPI_Barrier(MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    int rank, ranks, periodic = 1, left, right;
    MPI_Comm ring, half;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks < 2 || ranks > MOST_RANKS) {
        fprintf(stderr, "mixture: takes 2 to %d ranks\n", MOST_RANKS);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &ring);
    MPI_Cart_shift(ring, 0, 1, &left, &right);
    MPI_Comm_split(ring, rank % 2, -rank, &half);
    MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, ring, &window);
    for (int round = 0; round < 5; round++) {
        if (argc > 1 && round == 3 && rank == 1)
            raise(SIGKILL);
        messages(left, right);
        collectives(ring, half);
        MPI_Win_fence(0, window);
        MPI_Put(out, 16, MPI_INT, right, 0, 16, MPI_INT, window);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}

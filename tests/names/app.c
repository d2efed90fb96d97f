/* Reaches MPI through a library, through a helper with two callers, and through recursion. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

void solver_solve(int iterations);

static void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* site: helper */
}

static void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        MPI_Bcast(&depth, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void branch(int depth)
{
    if (depth == 0) {
        MPI_Scan(MPI_IN_PLACE, &depth, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF); /* site: leaf */
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        usleep(rank == 1 ? 30000 : 0);
        solver_solve(3); /* site: solve */
        meet();          /* site: often */
    }
    meet(); /* site: once */
    for (int depth = 0; depth < 8; depth++)
        descend(depth);
    if (argc > 1 && strcmp(argv[1], "branch") == 0)
        branch(8);
    if (argc > 1 && strcmp(argv[1], "abort") == 0) {
        if (rank == 1 && usleep(500000) == 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
        solver_solve(1); /* site: stuck */
    }
    MPI_Finalize();
    return 0;
}

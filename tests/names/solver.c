/* A library whose inner function has no name once it is stripped. */
#include <mpi.h>

void solver_norm(void)
{
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* site: norm */
}

static void iterate(int iterations)
{
    solver_norm();
    while (iterations--)
        solver_norm();
}

void solver_solve(int iterations)
{
    iterate(iterations);
}

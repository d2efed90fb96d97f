// Reaches one MPI call through inlined functions, from two lines of main.
#include <mpi.h>

namespace solver
{

template <class T>
__attribute__((always_inline)) inline int meet(T /*unused*/)
{
    return MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS; /* site: meet */
}

__attribute__((always_inline)) inline int step(int number)
{
    return meet(number) * 2; /* site: step */
}

} // namespace solver

int main(int argc, char **argv)
{
    int rank = 0, failures = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    // The ranks meet their paths in different orders, so their own numbers for them differ.
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank % 2)
            failures += solver::step(1); /* site: first */
        else
            failures += 3 * solver::step(2); /* site: second */
    }
    MPI_Finalize();
    return failures;
}

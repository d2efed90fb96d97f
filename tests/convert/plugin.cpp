#include <mpi.h>

namespace solver
{
__attribute__((noinline)) int exchange(int rounds)
{
#ifdef SECOND
    return MPI_Barrier(MPI_COMM_WORLD) != rounds - 1; /* site: second */
#else
    return MPI_Barrier(MPI_COMM_WORLD) != rounds - 1; /* site: first */
#endif
}
} // namespace solver

extern "C" int work()
{
    return solver::exchange(1);
}

/* The smallest job. With "die" as its first argument, it is killed before MPI_Finalize. */
#include <mpi.h>
#include <signal.h>
#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && strcmp(argv[1], "die") == 0)
        raise(SIGKILL);
    return MPI_Finalize();
}

/* MPI for any interpreter, through ctypes, which releases the GIL as mpi4py does. */
#include <mpi.h>
#include <stddef.h>

int start(void)
{
    int provided = 0;
    return MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
}

int barrier(void)
{
    return MPI_Barrier(MPI_COMM_SELF);
}

int call_back(int (*function)(void))
{
    return function();
}

int finish(void)
{
    return MPI_Finalize();
}

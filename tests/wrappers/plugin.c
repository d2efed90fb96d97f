#include <mpi.h>
#include <stddef.h>

void start(void)
{
    MPI_Init(NULL, NULL);
}

void finish(void)
{
    MPI_Finalize();
}

#ifdef PROGRAM
/* All of its MPI calls are ones that libtlog.so supplies. */
int main(void)
{
    start();
    finish();
    return 0;
}
#endif

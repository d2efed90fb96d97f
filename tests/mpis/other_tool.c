/* A PMPI tool that counts barriers. It passes them on by a plain call, or else by looking up the
 * name NEXT, as EZTrace does with MPI_Barrier and Darshan with PMPI_Barrier. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
#ifdef NEXT
    return ((int (*)(MPI_Comm))dlsym(RTLD_NEXT, NEXT))(comm);
#else
    return PMPI_Barrier(comm);
#endif
}

#ifdef TAKES_PMPI_TOO
int PMPI_Barrier(MPI_Comm comm) __attribute__((alias("MPI_Barrier")));
#endif

int MPI_Finalize(void)
{
    printf("%d barriers\n", barriers);
    return PMPI_Finalize();
}

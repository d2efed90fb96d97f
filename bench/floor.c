/* Wrappers that do the least that any tracer must: two counter reads and two 16-byte stores. */
#include "stamp.h"

#include <mpi.h>

static struct stamps stamps;

static inline void stamp(void)
{
    stamp_in(&stamps);
}

static inline int stamped(int error)
{
    stamp();
    return error;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    stamp();
    return stamped(PMPI_Allreduce(in, out, count, type, op, comm));
}

int MPI_Iallreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    stamp();
    return stamped(PMPI_Iallreduce(in, out, count, type, op, comm, request));
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    stamp();
    return stamped(PMPI_Wait(request, status));
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    stamp();
    return stamped(PMPI_Test(request, flag, status));
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    stamp();
    return stamped(PMPI_Send(data, count, type, peer, tag, comm));
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    stamp();
    return stamped(PMPI_Recv(data, count, type, peer, tag, comm, status));
}

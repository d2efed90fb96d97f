/* The MPI functions that the loops of calls.c time: name, parameters and arguments. */
#pragma once

#include <mpi.h>

#define MESSAGE int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define REDUCTION const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm
#define REQUESTS int count, MPI_Request all[]

#define FOR_EACH_WRAPPED(X)                                                                        \
    X(Allreduce, (REDUCTION), (in, out, count, type, op, comm))                                    \
    X(Iallreduce, (REDUCTION, MPI_Request * one), (in, out, count, type, op, comm, one))           \
    X(Alltoallv,                                                                                   \
      (const void *in, const int sent[], const int from[], MPI_Datatype type, void *out,           \
       const int received[], const int to[], MPI_Datatype other, MPI_Comm comm),                   \
      (in, sent, from, type, out, received, to, other, comm))                                      \
    X(Send, (const void *in, MESSAGE), (in, count, type, peer, tag, comm))                         \
    X(Recv, (void *out, MESSAGE, MPI_Status *status), (out, count, type, peer, tag, comm, status)) \
    X(Isend, (const void *in, MESSAGE, MPI_Request *one), (in, count, type, peer, tag, comm, one)) \
    X(Irecv, (void *out, MESSAGE, MPI_Request *one), (out, count, type, peer, tag, comm, one))     \
    X(Sendrecv,                                                                                    \
      (const void *in, int sent, MPI_Datatype other, int to, int label, void *out, MESSAGE,        \
       MPI_Status *status),                                                                        \
      (in, sent, other, to, label, out, count, type, peer, tag, comm, status))                     \
    X(Iprobe, (int peer, int tag, MPI_Comm comm, int *flag, MPI_Status *status),                   \
      (peer, tag, comm, flag, status))                                                             \
    X(Put,                                                                                         \
      (const void *in, int count, MPI_Datatype type, int target, MPI_Aint at, int size,            \
       MPI_Datatype other, MPI_Win window),                                                        \
      (in, count, type, target, at, size, other, window))                                          \
    X(Win_flush, (int target, MPI_Win window), (target, window))                                   \
    X(Wait, (MPI_Request * one, MPI_Status * status), (one, status))                               \
    X(Test, (MPI_Request * one, int *flag, MPI_Status *status), (one, flag, status))               \
    X(Startall, (REQUESTS), (count, all))                                                          \
    X(Waitall, (REQUESTS, MPI_Status * statuses), (count, all, statuses))                          \
    X(Waitany, (REQUESTS, int *index, MPI_Status *status), (count, all, index, status))            \
    X(Testall, (REQUESTS, int *flag, MPI_Status *statuses), (count, all, flag, statuses))          \
    X(Testany, (REQUESTS, int *index, int *flag, MPI_Status *status),                              \
      (count, all, index, flag, status))

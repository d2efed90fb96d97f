/* What `tlog bench` and its probes agree on. This is both C and C++. */
#pragma once

#define PROBE_TAG "tlog-probe: "

/* Each switches on the progress thread of a library that descends from MPICH. */
#define PROBE_PROGRESS_VARIABLES                                                                   \
    "MPIR_CVAR_ASYNC_PROGRESS", "MPICH_ASYNC_PROGRESS", "MPIR_PARAM_ASYNC_PROGRESS",               \
        "I_MPI_ASYNC_PROGRESS"

/* MPI's collectives, and an exchange of messages with both neighbours on a ring. */
// clang-format off
#define PROBE_OPERATIONS(X) \
    X(barrier) X(bcast) X(gather) X(gatherv) X(scatter) X(scatterv) X(allgather) X(allgatherv) \
    X(alltoall) X(alltoallv) X(alltoallw) X(allreduce) X(reduce) X(reduce_scatter) \
    X(reduce_scatter_block) X(scan) X(exscan) X(neighbor_allgather) X(neighbor_allgatherv) \
    X(neighbor_alltoall) X(neighbor_alltoallv) X(neighbor_alltoallw) X(exchange)
// clang-format on

#define PROBE_NAME(operation) #operation,

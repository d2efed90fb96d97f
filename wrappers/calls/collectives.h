/* Describes collectives. Sent bytes are those read from this rank's send buffer, and received
 * bytes those written to its receive buffer; MPI_IN_PLACE changes neither. */
#ifndef TLOG_CALLS_COLLECTIVES_H
#define TLOG_CALLS_COLLECTIVES_H

#include "reference_runs/layout.h"
#include "wrappers/calls/call.h"
#include "wrappers/mpi_state/datatypes.h"

struct tlog_traffic {
    uint64_t sent;
    uint64_t received;
};

/* Where a rank stands in a rooted collective. In an intercommunicator, the root is no leaf, and
 * the rest of its group is neither. */
struct tlog_part {
    bool is_root;
    bool is_leaf;
};

TLOG_INLINE struct tlog_part tlog_part_in(const struct tlog_comm *comm, int root)
{
    if (comm->is_inter)
        return (struct tlog_part){root == MPI_ROOT, root >= 0};
    return (struct tlog_part){root == (int)comm->definition.rank, true};
}

/* The bytes of a rank's own block. With MPI_IN_PLACE, the other buffer's arguments give them. */
TLOG_INLINE uint64_t tlog_own_bytes(struct tlog_lookup *lookup, const struct tlog_comm *comm,
                                    bool may_be_in_place, struct tlog_buffer own,
                                    struct tlog_buffer all)
{
    if (own.address != MPI_IN_PLACE)
        return tlog_block_bytes(lookup, own, 0);
    return may_be_in_place && !comm->is_inter
               ? tlog_block_bytes(lookup, all, (int)comm->definition.rank)
               : 0;
}

TLOG_INLINE struct tlog_traffic tlog_gather_traffic(struct tlog_lookup *lookup,
                                                    const struct tlog_comm *comm,
                                                    struct tlog_part part, struct tlog_buffer own,
                                                    struct tlog_buffer all)
{
    return (struct tlog_traffic){part.is_leaf ? tlog_own_bytes(lookup, comm, part.is_root, own, all)
                                              : 0,
                                 part.is_root ? tlog_total_bytes(lookup, all, comm->peers) : 0};
}

TLOG_INLINE struct tlog_traffic tlog_neighbor_traffic(struct tlog_lookup *lookup,
                                                      const struct tlog_comm *comm, bool gathers,
                                                      struct tlog_buffer send,
                                                      struct tlog_buffer receive)
{
    if (!comm->neighbors)
        return (struct tlog_traffic){0, 0};
    uint64_t sent =
        tlog_sum_blocks(lookup, send, comm->out_degree, comm->neighbors + comm->in_degree);
    return (struct tlog_traffic){
        gathers && sent > 0 ? tlog_block_bytes(lookup, send, 0) : sent,
        tlog_sum_blocks(lookup, receive, comm->in_degree, comm->neighbors)};
}

TLOG_INLINE struct tlog_traffic tlog_collective_traffic(struct tlog_lookup *lookup,
                                                        enum tlog_operation operation,
                                                        const struct tlog_comm *comm,
                                                        struct tlog_buffer send,
                                                        struct tlog_buffer receive, int root)
{
    struct tlog_part part = tlog_part_in(comm, root);
    int rank = (int)comm->definition.rank;
    uint64_t bytes = 0;
    switch (operation) {
    case TLOG_OP_BCAST:
        bytes = part.is_root || part.is_leaf ? tlog_block_bytes(lookup, send, 0) : 0;
        return (struct tlog_traffic){part.is_root ? bytes : 0, part.is_root ? 0 : bytes};
    case TLOG_OP_REDUCE:
        bytes = part.is_root || part.is_leaf ? tlog_block_bytes(lookup, send, 0) : 0;
        return (struct tlog_traffic){part.is_leaf ? bytes : 0, part.is_root ? bytes : 0};
    case TLOG_OP_GATHER:
    case TLOG_OP_GATHERV:
        return tlog_gather_traffic(lookup, comm, part, send, receive);
    case TLOG_OP_SCATTER:
    case TLOG_OP_SCATTERV: {
        struct tlog_traffic reverse = tlog_gather_traffic(lookup, comm, part, receive, send);
        return (struct tlog_traffic){reverse.received, reverse.sent};
    }
    case TLOG_OP_ALLGATHER:
    case TLOG_OP_ALLGATHERV:
        return tlog_gather_traffic(lookup, comm, (struct tlog_part){true, true}, send, receive);
    case TLOG_OP_ALLTOALL:
    case TLOG_OP_ALLTOALLV:
    case TLOG_OP_ALLTOALLW:
        bytes = tlog_total_bytes(lookup, receive, comm->peers);
        return (struct tlog_traffic){
            send.address == MPI_IN_PLACE ? bytes : tlog_total_bytes(lookup, send, comm->peers),
            bytes};
    case TLOG_OP_ALLREDUCE:
    case TLOG_OP_SCAN:
    case TLOG_OP_EXSCAN:
        bytes = tlog_block_bytes(lookup, receive, 0);
        return (struct tlog_traffic){bytes, operation == TLOG_OP_EXSCAN && rank == 0 ? 0 : bytes};
    case TLOG_OP_REDUCE_SCATTER:
    case TLOG_OP_REDUCE_SCATTER_BLOCK:
        return (struct tlog_traffic){tlog_total_bytes(lookup, receive, comm->size),
                                     tlog_block_bytes(lookup, receive, rank)};
    case TLOG_OP_NEIGHBOR_ALLGATHER:
    case TLOG_OP_NEIGHBOR_ALLGATHERV:
        return tlog_neighbor_traffic(lookup, comm, true, send, receive);
    case TLOG_OP_NEIGHBOR_ALLTOALL:
    case TLOG_OP_NEIGHBOR_ALLTOALLV:
    case TLOG_OP_NEIGHBOR_ALLTOALLW:
        return tlog_neighbor_traffic(lookup, comm, false, send, receive);
    default:
        return (struct tlog_traffic){0, 0};
    }
}

/* `root` is MPI_PROC_NULL in an operation that has none. */
TLOG_INLINE void tlog_describe_collective(struct tlog_call *call, enum tlog_operation operation,
                                          struct tlog_buffer send, struct tlog_buffer receive,
                                          int root, MPI_Comm handle)
{
    if (!tlog_set_operation(call, operation, tlog_find_comm(&call->lookup, handle)))
        return;
    struct tlog_traffic traffic =
        tlog_collective_traffic(&call->lookup, operation, call->comm, send, receive, root);
    call->shape.sent = traffic.sent;
    call->shape.received = traffic.received;
    call->shape.peer = root >= 0 ? root : root == MPI_ROOT ? TLOG_THIS_ROOT : TLOG_NO_RANK;
}

/* Only one that makes a request may be repeated by the reference runs. */
TLOG_INLINE void tlog_describe_collective_request(struct tlog_call *call,
                                                  enum tlog_operation operation,
                                                  struct tlog_buffer send,
                                                  struct tlog_buffer receive, MPI_Op reduction,
                                                  int root, MPI_Comm handle)
{
    tlog_describe_collective(call, operation, send, receive, root, handle);
    if (call->comm)
        tlog_note_collective_layout(&call->lookup, &call->shape, call->comm, send, receive,
                                    reduction, call->slot);
}

#endif

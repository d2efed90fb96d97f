/* The MPI calls of a replica. */
#include "reference_runs/layout.h"
#include "reference_runs/replica.h"
#include "wrappers/mpi_state/job_comm.h"

#include <stdlib.h>

#define ONE(side) (side)->counts[0], (side)->types[0]
#define MANY(side) (side)->counts, (side)->displacements, (side)->types[0]
#define TYPED(side) (side)->counts, (side)->displacements, (side)->types
#define WIDE(side) (side)->counts, (side)->wide_displacements, (side)->types

static int start_collective(const struct tlog_replica *replica, MPI_Request *request)
{
    const struct tlog_transfer *transfer = replica->transfer;
    const struct tlog_replica_side *s = &replica->send;
    const struct tlog_replica_side *r = &replica->receive;
    bool in_place = transfer->reduction & TLOG_IN_PLACE;
    const void *from = in_place ? MPI_IN_PLACE : s->address;
    void *to = r->address;
    void *scattered = in_place ? MPI_IN_PLACE : to;
    MPI_Op op = tlog_reduction(transfer->reduction & ~TLOG_IN_PLACE);
    int root = transfer->peer;
    MPI_Comm comm = replica->comm;
    switch (transfer->operation) {
    case TLOG_OP_BARRIER:
        return PMPI_Ibarrier(comm, request);
    case TLOG_OP_BCAST:
        return PMPI_Ibcast(root == (int)transfer->group->rank ? s->address : to, ONE(r), root, comm,
                           request);
    case TLOG_OP_GATHER:
        return PMPI_Igather(from, ONE(s), to, ONE(r), root, comm, request);
    case TLOG_OP_GATHERV:
        return PMPI_Igatherv(from, ONE(s), to, MANY(r), root, comm, request);
    case TLOG_OP_SCATTER:
        return PMPI_Iscatter(s->address, ONE(s), scattered, ONE(r), root, comm, request);
    case TLOG_OP_SCATTERV:
        return PMPI_Iscatterv(s->address, MANY(s), scattered, ONE(r), root, comm, request);
    case TLOG_OP_ALLGATHER:
        return PMPI_Iallgather(from, ONE(s), to, ONE(r), comm, request);
    case TLOG_OP_ALLGATHERV:
        return PMPI_Iallgatherv(from, ONE(s), to, MANY(r), comm, request);
    case TLOG_OP_ALLTOALL:
        return PMPI_Ialltoall(from, ONE(s), to, ONE(r), comm, request);
    case TLOG_OP_ALLTOALLV:
        return PMPI_Ialltoallv(from, MANY(s), to, MANY(r), comm, request);
    case TLOG_OP_ALLTOALLW:
        return PMPI_Ialltoallw(from, TYPED(s), to, TYPED(r), comm, request);
    case TLOG_OP_ALLREDUCE:
        return PMPI_Iallreduce(from, to, ONE(r), op, comm, request);
    case TLOG_OP_REDUCE:
        return PMPI_Ireduce(from, to, ONE(r), op, root, comm, request);
    case TLOG_OP_REDUCE_SCATTER:
        return PMPI_Ireduce_scatter(from, to, r->counts, r->types[0], op, comm, request);
    case TLOG_OP_REDUCE_SCATTER_BLOCK:
        return PMPI_Ireduce_scatter_block(from, to, ONE(r), op, comm, request);
    case TLOG_OP_SCAN:
        return PMPI_Iscan(from, to, ONE(r), op, comm, request);
    case TLOG_OP_EXSCAN:
        return PMPI_Iexscan(from, to, ONE(r), op, comm, request);
    case TLOG_OP_NEIGHBOR_ALLGATHER:
        return PMPI_Ineighbor_allgather(from, ONE(s), to, ONE(r), comm, request);
    case TLOG_OP_NEIGHBOR_ALLGATHERV:
        return PMPI_Ineighbor_allgatherv(from, ONE(s), to, MANY(r), comm, request);
    case TLOG_OP_NEIGHBOR_ALLTOALL:
        return PMPI_Ineighbor_alltoall(from, ONE(s), to, ONE(r), comm, request);
    case TLOG_OP_NEIGHBOR_ALLTOALLV:
        return PMPI_Ineighbor_alltoallv(from, MANY(s), to, MANY(r), comm, request);
    default:
        return PMPI_Ineighbor_alltoallw(from, WIDE(s), to, WIDE(r), comm, request);
    }
}

int tlog_replica_start(const struct tlog_replica *replica, MPI_Request *request)
{
    const struct tlog_transfer *transfer = replica->transfer;
    if (transfer->group)
        return start_collective(replica, request);
    int tag = TLOG_TAG_FIRST_FREE + (int)replica->step.tag;
    if (transfer->operation == TLOG_OP_RECEIVE)
        return PMPI_Irecv(replica->receive.address, ONE(&replica->receive), transfer->peer, tag,
                          replica->comm, request);
    if (transfer->mode & TLOG_MODE_SYNCHRONOUS)
        return PMPI_Issend(replica->send.address, ONE(&replica->send), transfer->peer, tag,
                           replica->comm, request);
    return PMPI_Isend(replica->send.address, ONE(&replica->send), transfer->peer, tag,
                      replica->comm, request);
}

static bool is_world(const struct tlog_group *group)
{
    return group->size == (uint32_t)tlog_job_ranks()->size && group->range_count == 1 &&
           group->ranges[0].first == 0;
}

static MPI_Comm create_comm(const struct tlog_group *group)
{
    MPI_Group world, members = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_group(tlog_job_comm(), &world);
    int(*ranges)[3] = calloc(group->range_count, sizeof *ranges);
    for (uint32_t i = 0; ranges && i < group->range_count; i++) {
        const struct tlog_rank_range *range = &group->ranges[i];
        ranges[i][0] = range->first;
        ranges[i][1] = range->first + ((int)range->count - 1) * range->stride;
        ranges[i][2] = range->stride;
    }
    if (ranges &&
        PMPI_Group_range_incl(world, (int)group->range_count, ranges, &members) == MPI_SUCCESS) {
        if (PMPI_Comm_create_group(tlog_job_comm(), members, TLOG_TAG_PING, &comm) == MPI_SUCCESS)
            PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        else
            comm = MPI_COMM_NULL;
        PMPI_Group_free(&members);
    }
    free(ranges);
    PMPI_Group_free(&world);
    return comm;
}

static bool has_neighbors(const struct tlog_replica *replica)
{
    return replica->transfer->operation >= TLOG_OP_NEIGHBOR_ALLGATHER;
}

static void add_neighbors(struct tlog_replica *replica)
{
    MPI_Comm graph = MPI_COMM_NULL;
    const struct tlog_replica_side *in = &replica->receive;
    const struct tlog_replica_side *out = &replica->send;
    int *volatile unweighted = MPI_UNWEIGHTED; /* else GCC takes Open MPI's for an empty array */
    int error = PMPI_Dist_graph_create_adjacent(replica->comm, in->blocks.count, in->peers,
                                                unweighted, out->blocks.count, out->peers,
                                                unweighted, MPI_INFO_NULL, 0, &graph);
    if (replica->owns_comm)
        PMPI_Comm_free(&replica->comm);
    replica->owns_comm = error == MPI_SUCCESS;
    replica->comm = replica->owns_comm ? graph : MPI_COMM_NULL;
}

bool tlog_replica_connect(struct tlog_replica *replicas, uint32_t index)
{
    struct tlog_replica *replica = &replicas[index];
    const struct tlog_group *group = replica->transfer->group;
    replica->comm = !group || is_world(group) ? tlog_job_comm() : MPI_COMM_NULL;
    for (uint32_t i = 0; i < index && replica->comm == MPI_COMM_NULL; i++)
        if (replicas[i].transfer->group == group && !has_neighbors(&replicas[i]))
            replica->comm = replicas[i].comm;
    if (replica->comm == MPI_COMM_NULL) {
        replica->comm = create_comm(group);
        replica->owns_comm = replica->comm != MPI_COMM_NULL;
    }
    if (replica->comm != MPI_COMM_NULL && has_neighbors(replica))
        add_neighbors(replica);
    return replica->comm != MPI_COMM_NULL;
}

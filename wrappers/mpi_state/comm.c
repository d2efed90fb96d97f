#include "wrappers/mpi_state/comm.h"

#include "wrappers/mpi_state/world_ranks.h"

#include <stdlib.h>
#include <string.h>

static MPI_Group world_group;
static bool has_world_group;
static uint32_t last_index;

void tlog_comm_set_world_group(MPI_Group group)
{
    world_group = group;
    has_world_group = group != MPI_GROUP_NULL;
}

static struct tlog_comm *first_reference(struct tlog_comm *comm)
{
    comm->references = 1;
    comm->definition.index = __atomic_add_fetch(&last_index, 1, __ATOMIC_RELAXED);
    return comm;
}

void tlog_comm_destroy(struct tlog_comm *comm)
{
    free(comm->ranges);
    free(comm->neighbors);
    free(comm->name);
    free(comm);
}

void tlog_comm_replace(struct tlog_comm **holder, struct tlog_comm *comm)
{
    if (comm)
        tlog_comm_retain(comm);
    if (*holder)
        tlog_comm_release(*holder);
    *holder = comm;
}

/* Returns the number of ranges. */
static uint32_t encode_ranges(const int *ranks, int count, struct tlog_rank_range *ranges)
{
    uint32_t used = 0;
    for (int index = 0; index < count; index++) {
        struct tlog_rank_range *range = used > 0 ? &ranges[used - 1] : NULL;
        if (range && (range->count == 1 || ranks[index] - ranks[index - 1] == range->stride)) {
            range->stride = ranks[index] - ranks[index - 1];
            range->count++;
        } else {
            ranges[used++] = (struct tlog_rank_range){ranks[index], 1, 1};
        }
    }
    return used;
}

/* Returns 0 if a member is not of this job. */
static uint32_t group_ranges(int (*get_group)(MPI_Comm, MPI_Group *), MPI_Comm handle, int size,
                             struct tlog_rank_range *ranges)
{
    MPI_Group group;
    int *ranks = calloc((size_t)size, sizeof *ranks);
    uint32_t used = 0;
    if (ranks && has_world_group && get_group(handle, &group) == MPI_SUCCESS) {
        if (tlog_world_ranks(group, size, world_group, ranks))
            used = encode_ranges(ranks, size, ranges);
        PMPI_Group_free(&group);
    }
    free(ranks);
    return used;
}

/* Returns the number of ranges, or 0. The predefined communicators need no work for each rank. */
static uint32_t local_group_ranges(MPI_Comm handle, int size, struct tlog_rank_range *ranges)
{
    int first = 0;
    if (handle != MPI_COMM_WORLD && handle != MPI_COMM_SELF)
        return group_ranges(PMPI_Comm_group, handle, size, ranges);
    if (handle == MPI_COMM_SELF && has_world_group)
        PMPI_Group_rank(world_group, &first);
    *ranges = (struct tlog_rank_range){first, 1, (uint32_t)size};
    return has_world_group;
}

static void query_members(struct tlog_comm *comm, MPI_Comm handle)
{
    struct tlog_comm_definition *definition = &comm->definition;
    struct tlog_rank_range *ranges =
        malloc(((size_t)comm->size + (size_t)comm->peers) * sizeof *ranges);
    uint32_t local = ranges ? local_group_ranges(handle, comm->size, ranges) : 0;
    uint32_t remote = local && comm->is_inter ? group_ranges(PMPI_Comm_remote_group, handle,
                                                             comm->peers, ranges + local)
                                              : 0;
    if (!local || (comm->is_inter && !remote)) {
        definition->kind = TLOG_COMM_EXTERNAL;
        free(ranges);
        return;
    }
    definition->kind = comm->is_inter ? TLOG_COMM_INTER : TLOG_COMM_INTRA;
    definition->local_ranges = local;
    definition->remote_ranges = remote;
    /* A sum, since the two sides of an intercommunicator see the groups the other way round. */
    comm->members = tlog_hash_bytes(0, ranges, local * sizeof *ranges) +
                    tlog_hash_bytes(0, ranges + local, remote * sizeof *ranges);
    struct tlog_rank_range *shrunk = realloc(ranges, (local + remote) * sizeof *ranges);
    comm->ranges = shrunk ? shrunk : ranges;
}

static void query_topology(struct tlog_comm *comm, MPI_Comm handle)
{
    int topology = MPI_UNDEFINED, in = 0, out = 0, weighted = 0;
    int rank = (int)comm->definition.rank;
    PMPI_Topo_test(handle, &topology);
    if (topology == MPI_CART && PMPI_Cartdim_get(handle, &in) == MPI_SUCCESS)
        out = in *= 2;
    else if (topology == MPI_GRAPH && PMPI_Graph_neighbors_count(handle, rank, &in) == MPI_SUCCESS)
        out = in;
    else if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(handle, &in, &out, &weighted);
    /* The second half takes the weights. */
    int *ranks = in + out > 0 ? calloc(2 * (size_t)(in + out), sizeof *ranks) : NULL;
    if (!ranks)
        return;
    if (topology == MPI_DIST_GRAPH) {
        int *weights = ranks + in + out;
        PMPI_Dist_graph_neighbors(handle, in, ranks, weights, out, ranks + in, weights + in);
    } else {
        if (topology == MPI_GRAPH)
            PMPI_Graph_neighbors(handle, rank, in, ranks);
        for (int index = 0; topology == MPI_CART && index < in; index += 2)
            PMPI_Cart_shift(handle, index / 2, 1, &ranks[index], &ranks[index + 1]);
        memcpy(ranks + in, ranks, (size_t)in * sizeof *ranks);
    }
    comm->neighbors = ranks;
    comm->in_degree = in;
    comm->out_degree = out;
}

struct tlog_comm *tlog_comm_query(MPI_Comm handle)
{
    int is_inter = 0, rank = 0;
    if (PMPI_Comm_test_inter(handle, &is_inter) != MPI_SUCCESS)
        return NULL;
    struct tlog_comm *comm = calloc(1, sizeof *comm);
    if (!comm)
        return NULL;
    comm->is_inter = is_inter;
    PMPI_Comm_rank(handle, &rank);
    comm->definition.rank = (uint32_t)rank;
    PMPI_Comm_size(handle, &comm->size);
    comm->peers = comm->size;
    if (is_inter)
        PMPI_Comm_remote_size(handle, &comm->peers);
    else
        query_topology(comm, handle);
    query_members(comm, handle);
    return first_reference(comm);
}

static void *duplicate(const void *data, size_t size, bool *failed)
{
    void *copy = size > 0 ? malloc(size) : NULL;
    *failed |= size > 0 && !copy;
    return copy ? memcpy(copy, data, size) : NULL;
}

static size_t size_of_ranges(const struct tlog_comm *comm)
{
    return (comm->definition.local_ranges + comm->definition.remote_ranges) * sizeof *comm->ranges;
}

struct tlog_comm *tlog_comm_copy(const struct tlog_comm *original)
{
    struct tlog_comm *comm = malloc(sizeof *comm);
    if (!comm)
        return NULL;
    bool failed = false;
    size_t neighbors = (size_t)original->in_degree + (size_t)original->out_degree;
    *comm = (struct tlog_comm){
        .definition = original->definition,
        .size = original->size,
        .peers = original->peers,
        .is_inter = original->is_inter,
        .members = original->members,
        .ranges = duplicate(original->ranges, size_of_ranges(original), &failed),
        .neighbors = duplicate(original->neighbors, neighbors * sizeof(int), &failed),
        .in_degree = original->in_degree,
        .out_degree = original->out_degree,
    };
    if (!failed)
        return first_reference(comm);
    tlog_comm_destroy(comm);
    return NULL;
}

void tlog_comm_write_definition(struct tlog_thread *recorder, struct tlog_comm *comm)
{
    const char *name = comm->name ? comm->name : "";
    size_t size = size_of_ranges(comm);
    char *rest = malloc(size + (size_t)comm->in_degree * sizeof(int32_t) + strlen(name) + 1);
    if (!rest)
        return;
    struct tlog_comm_definition definition = comm->definition;
    if (size > 0)
        memcpy(rest, comm->ranges, size);
    for (int index = 0; index < comm->in_degree; index++) {
        if (comm->neighbors[index] == MPI_PROC_NULL)
            continue;
        memcpy(rest + size, &comm->neighbors[index], sizeof(int32_t));
        size += sizeof(int32_t);
        definition.in_neighbors++;
    }
    memcpy(rest + size, name, strlen(name) + 1);
    tlog_ring_define(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_COMM}, &definition,
                     sizeof definition, rest, size + strlen(name) + 1);
    free(rest);
    if (recorder->number < 64)
        __atomic_or_fetch(&comm->defined_in, UINT64_C(1) << recorder->number, __ATOMIC_RELAXED);
}

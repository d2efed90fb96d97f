#include "probes/operation.h"

#include <limits.h>
#include <string.h>

static enum operation_kind kind_named(const char *name)
{
    static const char *const names[] = {PROBE_OPERATIONS(PROBE_NAME)};
    int kind = 0;
    while (kind < OPERATION_KINDS && strcmp(name, names[kind]) != 0)
        kind++;
    return (enum operation_kind)kind;
}

static int blocks_of(enum operation_kind kind)
{
    switch (kind) {
    case OPERATION_barrier:
    case OPERATION_bcast:
    case OPERATION_allreduce:
    case OPERATION_reduce:
    case OPERATION_scan:
    case OPERATION_exscan:
        return 1;
    default:
        return kind >= OPERATION_neighbor_allgather ? 2 : job.ranks;
    }
}

const char *open_operation(struct operation *o, const char *name, int count)
{
    *o = (struct operation){.kind = kind_named(name), .count = count, .comm = MPI_COMM_WORLD};
    if (o->kind == OPERATION_KINDS)
        return "the probe does not know this operation";
    const int blocks = blocks_of(o->kind);
    const size_t doubles = (size_t)blocks * count, block_bytes = count * sizeof(double);
    if (doubles * (o->kind == OPERATION_alltoallw ? sizeof(double) : 1) > INT_MAX)
        return "the size is beyond MPI's counts";
    /* Two buffers, and one that the library may need. */
    if (!fits_memory(3.0 * (double)(doubles * sizeof(double))))
        return "the buffers would take over half of a node's memory";

    o->send = allocate(doubles, sizeof(double));
    o->receive = allocate(doubles, sizeof(double));
    o->counts = allocate(blocks, sizeof(int));
    o->offsets = allocate(blocks, sizeof(int));
    o->byte_offsets = allocate(blocks, sizeof(int));
    o->types = allocate(blocks, sizeof(MPI_Datatype));
    for (size_t i = 0; i < doubles; i++)
        o->send[i] = job.rank + 1;
    for (int block = 0; block < blocks; block++) {
        o->counts[block] = count;
        o->offsets[block] = block * count;
        o->byte_offsets[block] = o->kind == OPERATION_alltoallw ? (int)(block * block_bytes) : 0;
        o->types[block] = MPI_DOUBLE;
    }
    o->wide_byte_offsets[1] = (MPI_Aint)block_bytes;
    o->left = (job.rank + job.ranks - 1) % job.ranks;
    o->right = (job.rank + 1) % job.ranks;
    if (o->kind >= OPERATION_neighbor_allgather && o->kind != OPERATION_exchange)
        MPI_Cart_create(MPI_COMM_WORLD, 1, &job.ranks, (int[]){1}, 0, &o->comm);
    return NULL;
}

void close_operation(struct operation *o)
{
    if (o->comm != MPI_COMM_WORLD)
        MPI_Comm_free(&o->comm);
    free(o->send);
    free(o->receive);
    free(o->counts);
    free(o->offsets);
    free(o->byte_offsets);
    free((void *)o->types);
}

#define BLOCK(buffer) o->buffer, o->count, MPI_DOUBLE
#define BLOCKS(buffer) o->buffer, o->counts, o->offsets, MPI_DOUBLE
#define TYPED(buffer, offsets) o->buffer, o->counts, o->offsets, o->types
#define SUM(counts) o->send, o->receive, o->counts, MPI_DOUBLE, MPI_SUM

/* The name that MPI gives the blocking form, and the arguments that both forms share. */
// clang-format off
#define COLLECTIVES(X) \
    X(barrier, Barrier, o->comm) \
    X(bcast, Bcast, BLOCK(send), 0, o->comm) \
    X(gather, Gather, BLOCK(send), BLOCK(receive), 0, o->comm) \
    X(gatherv, Gatherv, BLOCK(send), BLOCKS(receive), 0, o->comm) \
    X(scatter, Scatter, BLOCK(send), BLOCK(receive), 0, o->comm) \
    X(scatterv, Scatterv, BLOCKS(send), BLOCK(receive), 0, o->comm) \
    X(allgather, Allgather, BLOCK(send), BLOCK(receive), o->comm) \
    X(allgatherv, Allgatherv, BLOCK(send), BLOCKS(receive), o->comm) \
    X(alltoall, Alltoall, BLOCK(send), BLOCK(receive), o->comm) \
    X(alltoallv, Alltoallv, BLOCKS(send), BLOCKS(receive), o->comm) \
    X(alltoallw, Alltoallw, TYPED(send, byte_offsets), TYPED(receive, byte_offsets), o->comm) \
    X(allreduce, Allreduce, SUM(count), o->comm) \
    X(reduce, Reduce, SUM(count), 0, o->comm) \
    X(reduce_scatter, Reduce_scatter, SUM(counts), o->comm) \
    X(reduce_scatter_block, Reduce_scatter_block, SUM(count), o->comm) \
    X(scan, Scan, SUM(count), o->comm) \
    X(exscan, Exscan, SUM(count), o->comm) \
    X(neighbor_allgather, Neighbor_allgather, BLOCK(send), BLOCK(receive), o->comm) \
    X(neighbor_allgatherv, Neighbor_allgatherv, BLOCK(send), BLOCKS(receive), o->comm) \
    X(neighbor_alltoall, Neighbor_alltoall, BLOCK(send), BLOCK(receive), o->comm) \
    X(neighbor_alltoallv, Neighbor_alltoallv, BLOCKS(send), BLOCKS(receive), o->comm) \
    X(neighbor_alltoallw, Neighbor_alltoallw, TYPED(send, wide_byte_offsets), \
      TYPED(receive, wide_byte_offsets), o->comm)

#define CALL_BLOCKING(name, Name, ...) \
    case OPERATION_##name: MPI_##Name(__VA_ARGS__); break;
#define CALL_STARTING(name, Name, ...) \
    case OPERATION_##name: MPI_I##name(__VA_ARGS__, o->requests); break;
// clang-format on

void run_blocking(struct operation *o)
{
    switch (o->kind) {
        COLLECTIVES(CALL_BLOCKING)
    default:
        MPI_Sendrecv(BLOCK(send), o->right, 0, BLOCK(receive), o->left, 0, o->comm,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(BLOCK(send + o->count), o->left, 1, BLOCK(receive + o->count), o->right, 1,
                     o->comm, MPI_STATUS_IGNORE);
    }
}

void start_operation(struct operation *o)
{
    o->pending = o->kind == OPERATION_exchange ? MOST_REQUESTS : 1;
    switch (o->kind) {
        COLLECTIVES(CALL_STARTING)
    default:
        MPI_Irecv(BLOCK(receive), o->left, 0, o->comm, &o->requests[0]);
        MPI_Irecv(BLOCK(receive + o->count), o->right, 1, o->comm, &o->requests[1]);
        MPI_Isend(BLOCK(send), o->right, 0, o->comm, &o->requests[2]);
        MPI_Isend(BLOCK(send + o->count), o->left, 1, o->comm, &o->requests[3]);
    }
}

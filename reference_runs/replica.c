#include "reference_runs/replica.h"

#include "reference_runs/layout.h"
#include "reference_runs/types.h"

#include <stdlib.h>

#define LARGEST_SCRATCH 1e15

static bool has_a_type_a_block(uint8_t operation)
{
    return operation == TLOG_OP_ALLTOALLW || operation == TLOG_OP_NEIGHBOR_ALLTOALLW;
}

/* How often a buffer holds the blocks that its side lists. */
static int64_t repeats_of(const struct tlog_transfer *transfer, bool is_send)
{
    int64_t members = transfer->group ? transfer->group->size : 1;
    bool is_root = transfer->group && transfer->peer == (int32_t)transfer->group->rank;
    switch (transfer->operation) {
    case TLOG_OP_GATHER:
        return is_send ? 1 : is_root * members;
    case TLOG_OP_SCATTER:
        return is_send ? is_root * members : 1;
    case TLOG_OP_ALLGATHER:
        return is_send ? 1 : members;
    case TLOG_OP_ALLTOALL:
        return members;
    case TLOG_OP_REDUCE_SCATTER_BLOCK:
        return is_send || transfer->reduction & TLOG_IN_PLACE ? members : 1;
    default:
        return 1;
    }
}

/* The bytes from the first to the last of `count` elements; negative if they run backwards. */
static double span_of(MPI_Datatype type, int64_t count, int64_t *offset)
{
    MPI_Count lower = 0, extent = 0, true_lower = 0, true_extent = 0;
    PMPI_Type_get_extent_x(type, &lower, &extent);
    PMPI_Type_get_true_extent_x(type, &true_lower, &true_extent);
    *offset = true_lower;
    if (count == 0)
        return 0;
    return extent < 0 ? -1 : (double)(count - 1) * (double)extent + (double)true_extent;
}

/* Puts the blocks one after the other, and returns their span, or a negative number. */
static double place_blocks(struct tlog_replica_side *side, uint8_t operation, int64_t repeats)
{
    bool in_bytes = has_a_type_a_block(operation);
    double end = 0;
    for (int i = 0; i < side->blocks.count; i++) {
        const struct tlog_block *block = &side->blocks.first[i];
        int64_t offset = 0;
        double length =
            in_bytes ? span_of(side->types[i], block->count, &offset) : (double)block->count;
        double displacement = end - (double)offset;
        if (length < 0 || block->count > INT_MAX || displacement > INT_MAX ||
            displacement < INT_MIN)
            return -1;
        side->counts[i] = (int)block->count;
        side->peers[i] = (int)block->peer;
        side->wide_displacements[i] = side->displacements[i] = (int)displacement;
        end += length;
        if (in_bytes && end < LARGEST_SCRATCH)
            end += (double)(-(int64_t)end & 63); /* keeps the next type aligned */
    }
    return in_bytes ? end : span_of(side->types[0], (int64_t)end * repeats, &side->offset);
}

/* In place, MPICH 4.0's MPI_Ialltoallw mixes up the blocks' types, and aborts if they differ. */
static bool share_one_type(struct tlog_replica_side *side)
{
    int64_t name = 0;
    bool found = false;
    for (int i = 0; i < side->blocks.count; i++) {
        if (side->blocks.first[i].count == 0)
            continue;
        if (found && side->type_names[i] != name)
            return false;
        name = side->type_names[i];
        found = true;
    }
    for (int i = 0; i < side->blocks.count; i++)
        side->type_names[i] = name;
    return true;
}

static bool make_types(struct tlog_replica_side *side, const struct tlog_transfer *transfer)
{
    uint8_t operation = transfer->operation;
    bool each = has_a_type_a_block(operation);
    for (int i = 0; i < side->blocks.count; i++)
        if (side->blocks.first[i].count > 0)
            side->type_names[each ? i : 0] = side->blocks.first[i].type;
    if (each && transfer->reduction & TLOG_IN_PLACE && !share_one_type(side))
        return false;
    while (side->type_count < (each ? side->blocks.count : 1)) {
        int64_t name = side->type_names[side->type_count];
        /* MPI defines its own reductions on predefined types alone. */
        if (name > 0 && tlog_is_reduction(operation))
            return false;
        side->types[side->type_count] = tlog_make_type(name);
        if (side->types[side->type_count++] == MPI_DATATYPE_NULL)
            return false;
    }
    return true;
}

/* A message's one block; the side that it does not have is empty. */
static struct tlog_blocks message_blocks(const struct tlog_transfer *message, uint64_t bytes,
                                         struct tlog_block *spare)
{
    uint64_t size = tlog_named_type_size(message->layout);
    *spare = (struct tlog_block){(int64_t)((bytes + size - 1) / size), message->layout, 0};
    return (struct tlog_blocks){spare, 1};
}

static enum tlog_reference_outcome prepare_side(const struct tlog_transfer *transfer, bool is_send,
                                                struct tlog_replica_side *side)
{
    uint64_t bytes = is_send ? transfer->sent : transfer->received;
    side->blocks = transfer->group ? tlog_blocks_of(transfer, is_send, &side->spare)
                                   : message_blocks(transfer, bytes, &side->spare);
    size_t entries = (size_t)side->blocks.count + 1;
    side->counts = calloc(entries, sizeof(int));
    side->displacements = calloc(entries, sizeof(int));
    side->wide_displacements = calloc(entries, sizeof(MPI_Aint));
    side->peers = calloc(entries, sizeof(int));
    side->types = calloc(entries, sizeof(MPI_Datatype));
    side->type_names = calloc(entries, sizeof(int64_t));
    if (!side->counts || !side->displacements || !side->wide_displacements || !side->peers ||
        !side->types || !side->type_names)
        return TLOG_REFERENCE_NO_MEMORY;
    if (!make_types(side, transfer))
        return TLOG_REFERENCE_NO_RECIPE;
    double size = place_blocks(side, transfer->operation, repeats_of(transfer, is_send));
    if (size < 0)
        return TLOG_REFERENCE_NO_RECIPE;
    if (size > LARGEST_SCRATCH)
        return TLOG_REFERENCE_NO_MEMORY;
    side->scratch.size = (uint64_t)size;
    /* A receive buffer has no pages to look at before its first message. */
    side->scratch.pages =
        tlog_pages_of(bytes, is_send) | (tlog_pages_of(bytes, true) & TLOG_PAGES_HUGE);
    return TLOG_REFERENCE_MEASURED;
}

enum tlog_reference_outcome tlog_replica_prepare(struct tlog_replica *replica)
{
    enum tlog_reference_outcome outcome = prepare_side(replica->transfer, true, &replica->send);
    return outcome ? outcome : prepare_side(replica->transfer, false, &replica->receive);
}

static void free_side(struct tlog_replica_side *side)
{
    for (int i = 0; i < side->type_count; i++)
        tlog_unmake_type(side->type_names[i], &side->types[i]);
    tlog_scratch_unmap(&side->scratch);
    free(side->counts);
    free(side->displacements);
    free(side->wide_displacements);
    free(side->peers);
    free(side->types);
    free(side->type_names);
}

void tlog_replica_free(struct tlog_replica *replica)
{
    if (replica->owns_comm)
        PMPI_Comm_free(&replica->comm);
    free_side(&replica->send);
    free_side(&replica->receive);
}

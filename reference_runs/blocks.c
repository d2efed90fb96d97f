#include "reference_runs/blocks.h"

#include "reference_runs/layout.h"
#include "reference_runs/types.h"

#include <string.h>

struct tlog_blocks tlog_blocks_of(const struct tlog_transfer *collective, bool is_send,
                                  struct tlog_block *spare)
{
    uint32_t layout = collective->layout;
    const struct tlog_block *head = (const void *)tlog_recipe(layout);
    if (head) {
        int sends = (int)head->type;
        return is_send ? (struct tlog_blocks){head + 1, sends}
                       : (struct tlog_blocks){head + 1 + sends, (int)head->peer};
    }
    *spare = (struct tlog_block){TLOG_PLAIN_COUNT(layout), -(int64_t)TLOG_PLAIN_NUMBER(layout), 0};
    return (struct tlog_blocks){spare, 1};
}

static uint64_t bytes_of(const struct tlog_block *block)
{
    return (uint64_t)block->count * tlog_named_type_size(block->type);
}

/* A hash of one transfer. The sender adds it and the receiver subtracts it, so matching counts sum
 * to 0. */
static uint64_t edge(int64_t from, int64_t to, uint64_t repeats, uint64_t bytes)
{
    return tlog_mix(tlog_mix(tlog_pair((int32_t)from, (int32_t)to), repeats), bytes);
}

static uint64_t sum_edges(const struct tlog_transfer *collective, struct tlog_blocks blocks,
                          bool is_send, bool to_root)
{
    int64_t rank = collective->group->rank;
    bool may_repeat = collective->operation >= TLOG_OP_NEIGHBOR_ALLGATHER;
    uint64_t sum = 0;
    for (int i = 0; i < blocks.count; i++) {
        int64_t peer = to_root ? collective->peer : blocks.first[i].peer;
        uint64_t repeats = 0;
        for (int before = 0; may_repeat && before < i; before++)
            repeats += blocks.first[before].peer == peer;
        sum +=
            edge(is_send ? rank : peer, is_send ? peer : rank, repeats, bytes_of(&blocks.first[i]));
    }
    return sum;
}

/* Types are numbered in the order of their first use, which differs between ranks. */
static uint64_t hash_type_name(struct tlog_blocks blocks)
{
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    for (int i = 0; i < blocks.count && length == 0; i++)
        if (blocks.first[i].type < 0)
            PMPI_Type_get_name(tlog_make_type(blocks.first[i].type), name, &length);
    return tlog_mix_bytes(0, name, strlen(name));
}

bool tlog_has_counts_by_peer(uint8_t operation)
{
    return operation == TLOG_OP_GATHERV || operation == TLOG_OP_SCATTERV ||
           operation == TLOG_OP_ALLTOALLV || operation == TLOG_OP_ALLTOALLW ||
           operation >= TLOG_OP_NEIGHBOR_ALLGATHER;
}

void tlog_describe_collective(const struct tlog_transfer *collective, struct tlog_part *part)
{
    struct tlog_block spares[2];
    struct tlog_blocks sends = tlog_blocks_of(collective, true, &spares[0]);
    struct tlog_blocks receives = tlog_blocks_of(collective, false, &spares[1]);
    uint8_t operation = collective->operation;
    bool is_root = collective->peer == (int32_t)collective->group->rank;
    /* Only a root chooses MPI_IN_PLACE by itself. */
    uint8_t reduction = collective->reduction & (collective->peer >= 0 ? ~TLOG_IN_PLACE : ~0);
    uint64_t key =
        tlog_mix(collective->group->hash, tlog_pair(operation << 8 | reduction, collective->peer));
    if (tlog_is_reduction(operation))
        key = tlog_mix(key, hash_type_name(receives));

    part->balance = 0;
    if (operation == TLOG_OP_GATHERV) {
        part->balance = sum_edges(collective, sends, true, true) -
                        (is_root ? sum_edges(collective, receives, false, false) : 0);
    } else if (operation == TLOG_OP_SCATTERV) {
        part->balance = (is_root ? sum_edges(collective, sends, true, false) : 0) -
                        sum_edges(collective, receives, false, true);
    } else if (tlog_has_counts_by_peer(operation)) {
        part->balance = sum_edges(collective, sends, true, false) -
                        sum_edges(collective, receives, false, false);
    } else {
        for (int i = 0; i < receives.count; i++)
            key = tlog_mix(key, bytes_of(&receives.first[i]));
    }
    part->key = key;
    part->members = collective->group->size;
}

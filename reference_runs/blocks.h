/* What a collective sends and receives, read back from its layout. */
#ifndef TLOG_REFERENCE_BLOCKS_H
#define TLOG_REFERENCE_BLOCKS_H

#include "reference_runs/patterns.h"
#include "reference_runs/plan.h"
#include "reference_runs/recipes.h"

struct tlog_blocks {
    const struct tlog_block *first;
    int count;
};

/* A plain layout's one block is put into `spare`. */
struct tlog_blocks tlog_blocks_of(const struct tlog_transfer *collective, bool is_send,
                                  struct tlog_block *spare);

/* Whether its members' counts may differ, so that only tlog_part.balance shows that they match. */
bool tlog_has_counts_by_peer(uint8_t operation);
/* Sets what its members must agree on: the part's key, balance and members. */
void tlog_describe_collective(const struct tlog_transfer *collective, struct tlog_part *part);

#endif

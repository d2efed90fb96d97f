/* What a collective sends and receives, read back from its layout. */
#ifndef TLOG_REFERENCE_BLOCKS_H
#define TLOG_REFERENCE_BLOCKS_H

#include "wrappers/reference/patterns.h"
#include "wrappers/reference/plan.h"
#include "wrappers/reference/recipes.h"

struct tlog_blocks {
    const struct tlog_block *first;
    int count;
};

/* A plain layout's one block is put into `spare`. */
struct tlog_blocks tlog_blocks_of(const struct tlog_transfer *collective, bool is_send,
                                  struct tlog_block *spare);

/* Says what its members must agree on. */
void tlog_offer_collective(const struct tlog_transfer *collective, struct tlog_offered_part *part);

#endif

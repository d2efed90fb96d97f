/* Exchanges along a binomial tree. Every rank takes part in each, whatever has failed: a failure
 * travels in place of the data. */
#ifndef TLOG_CONVERT_TREE_H
#define TLOG_CONVERT_TREE_H

#include "libtrace/convert/definitions.h"
#include "libtrace/convert/plan.h"
#include "libtrace/convert/system.h"

enum { MOST_CHILDREN = 31 };

struct tree {
    const struct tlog_ranks *ranks;
    struct failure *failure;
    int parent; /* -1 on rank 0 */
    int child_count;
    int children[MOST_CHILDREN + 1]; /* ascending; then the end of this rank's subtree */
};

struct tree tree_of(const struct tlog_ranks *ranks, struct failure *failure);

/* After a failure it sends the reason in place of the message. */
void tree_send(const struct tree *tree, int to, struct bytes *message);
/* Gives memory to free, which is empty after a failure. */
struct bytes tree_receive(const struct tree *tree, int from);

/* Afterwards rank 0 holds the data of all ranks, in order. */
void tree_gather(const struct tree *tree, struct bytes *data);
/* Each rank gets rank 0's `size` bytes. */
void tree_broadcast(const struct tree *tree, void *data, size_t size);

/* Rank 0 gets the largest size, and so knows that all ranks have come this far. */
size_t tree_largest(const struct tree *tree, size_t size);
/* Afterwards rank 0's definitions hold those of all ranks, and `to_global` leads from each rank's
 * ids to rank 0's. */
void tree_merge_definitions(const struct tree *tree, struct definitions *definitions,
                            struct bytes *to_global);

/* Gives every rank the result of rank 0, and returns whether that had no failure. */
bool tree_conclude(const struct tree *tree, struct tlog_convert_result *result);

/* What the ranks know once they have planned together. `all` and `surveys` are rank 0's. */
struct shared_plan {
    struct survey survey;
    struct rank_plan own;
    struct plan all;
    struct bytes surveys;
};

/* Between these two, rank 0 can prepare what the others will need, or fail. */
void gather_surveys(const struct tree *tree, const char *raw, struct shared_plan *plan);
void scatter_plan(const struct tree *tree, struct shared_plan *plan);
void shared_plan_free(struct shared_plan *plan);

#endif

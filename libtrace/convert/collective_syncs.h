/* Replaces the clock syncs that a run lacks if it was killed or had TLOG_SYNC=off. No rank leaves a
 * barrier or an all-to-all collective before all have entered it, so each such call bounds the
 * offset between two clocks. */
#ifndef TLOG_CONVERT_COLLECTIVE_SYNCS_H
#define TLOG_CONVERT_COLLECTIVE_SYNCS_H

#include "libtrace/convert/plan.h"

struct collectives;

/* Those of the first rank that has a file, from malloc. NULL if no rank lacks a sync, or without
 * memory. */
struct collectives *reference_collectives(const char *raw, const struct plan *plan);

/* Fills in the syncs that `file` lacks, if its rank has a clock of its own. Returns whether it
 * found any. Several threads may call it. */
bool sync_by_collectives(const char *raw, const struct plan *plan,
                         const struct collectives *reference, uint32_t rank,
                         struct tlog_rank_file *file);

#endif

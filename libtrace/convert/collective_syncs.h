/* Replaces the clock syncs that a run lacks if it was killed or had TLOG_SYNC=off. No rank leaves a
 * barrier or an all-to-all collective before all have entered it, so each such call bounds the
 * offset between two clocks. */
#ifndef TLOG_CONVERT_COLLECTIVE_SYNCS_H
#define TLOG_CONVERT_COLLECTIVE_SYNCS_H

#include "libtrace/convert/plan.h"

/* Fills in missing syncs of the ranks that have a clock of their own in `plan`, whose surveys these
 * are. Returns whether it found any. */
bool sync_by_collectives(const char *raw, const struct plan *plan, struct survey *surveys);

#endif

/* Writes the file of the reference runs. */
#ifndef TLOG_REFERENCE_RESULTS_H
#define TLOG_REFERENCE_RESULTS_H

#include "reference_runs/patterns.h"

/* Collective. `patterns` may be NULL; `began` is on the monotonic clock. */
void tlog_write_results(const struct tlog_patterns *patterns, uint64_t began);

#endif

/* Measures each rank's clock against that of its parent in a binomial tree. */
#ifndef TLOG_WRAPPERS_CLOCK_SYNC_H
#define TLOG_WRAPPERS_CLOCK_SYNC_H

#include "libtrace/format/files.h"

/* Collective over the job's ranks. The time that it takes is recorded as the tracer's own. */
struct tlog_clock_sync tlog_clock_sync(void);

#endif

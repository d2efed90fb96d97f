/* How the ranks of a host share its cores during the reference runs. */
#ifndef TLOG_REFERENCE_HOSTS_H
#define TLOG_REFERENCE_HOSTS_H

#include "libtrace/format/references.h"
#include "reference_runs/by_key.h"

enum { TLOG_CORE_WORDS = 16 };

struct tlog_placement {
    uint64_t host;                   /* a hash of its name */
    uint64_t cores[TLOG_CORE_WORDS]; /* that the rank may use, as bits */
    uint32_t threads;                /* that keep a core busy during the runs */
    int core; /* that it is on, or -1; afterwards the one to stay on, or -1 */

    uint32_t host_ranks;
    bool shares_cores; /* so a waiting rank must yield its core */
};

/* Collective. Fills in the rest. All ranks return MEASURED if timing means anything at all, or else
 * the same reason. */
enum tlog_reference_outcome tlog_place_ranks(const struct tlog_network *network,
                                             struct tlog_placement *placement);

#endif

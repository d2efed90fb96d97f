/* What a rank knows of its job before MPI starts. */
#ifndef TLOG_LOADER_LAUNCHER_H
#define TLOG_LOADER_LAUNCHER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* `tlog run` sets it to its process id and the time, so that libtlog.so knows what was to be
 * traced. */
#define TLOG_RUN_VARIABLE "TLOG_RUN"

/* The rank that the launcher has left in the environment, or NULL. */
static inline const char *tlog_launcher_rank(void)
{
    static const char *const names[] = {"PMI_RANK",       "PMIX_RANK",   "OMPI_COMM_WORLD_RANK",
                                        "FLUX_TASK_RANK", "PALS_RANKID", "SLURM_PROCID"};
    const char *rank = NULL;
    for (size_t index = 0; index < sizeof names / sizeof *names && !rank; index++)
        rank = getenv(names[index]);
    return rank;
}

static inline bool tlog_is_first_rank(void)
{
    const char *rank = tlog_launcher_rank();
    return !rank || strcmp(rank, "0") == 0;
}

#endif

/* Finds the members of a group in the job. */
#ifndef TLOG_WRAPPERS_WORLD_RANKS_H
#define TLOG_WRAPPERS_WORLD_RANKS_H

#include "wrappers/mpi_state/abi.h"

#include <stdbool.h>

/* Fills in the rank in `world` of each of the `size` members. False if one is not in it. */
bool tlog_world_ranks(MPI_Group group, int size, MPI_Group world, int *ranks);

#endif

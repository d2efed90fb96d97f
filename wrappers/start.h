/* Starts the recording of a job. */
#ifndef TLOG_WRAPPERS_START_H
#define TLOG_WRAPPERS_START_H

#include "wrappers/mpi_state/job.h"
#include "wrappers/mpi_state/mpi_thread.h"

/* Before MPI starts. Returns the time. */
uint64_t tlog_start_prepare(void);
/* After MPI_Init; collective unless TLOG_SYNC is off. If true, tlog_start_clocks must follow. */
bool tlog_start_world(void);
void tlog_start_clocks(void);
/* Tells the world group of a session that is alive, or MPI_GROUP_NULL if none is. */
void tlog_start_with_sessions(MPI_Group world);
void tlog_start_end_world(void);

#endif

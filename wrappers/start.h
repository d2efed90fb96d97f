/* Starts the recording of a job. */
#ifndef TLOG_WRAPPERS_START_H
#define TLOG_WRAPPERS_START_H

#include "wrappers/mpi_thread.h"

struct tlog_job {
    pid_t pid;      /* a forked child has no part in the job */
    bool has_world; /* between MPI_Init and MPI_Finalize */
    bool has_session;
    bool has_folder;
    bool has_stand_in; /* a folder of this host's own, since it does not share the run's */
    bool is_together;  /* all ranks share the folder, synchronise, and convert at the end */
    bool speaks;       /* this rank says where the trace is */
};

extern struct tlog_job tlog_job;

/* Before MPI starts. Returns the time. */
uint64_t tlog_start_prepare(void);
/* After MPI_Init; collective unless TLOG_SYNC is off. If true, tlog_start_clocks must follow. */
bool tlog_start_world(void);
void tlog_start_clocks(void);
/* Tells the world group of a session that is alive, or MPI_GROUP_NULL if none is. */
void tlog_start_with_sessions(MPI_Group world);
void tlog_start_end_world(void);

#endif

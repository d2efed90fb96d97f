/* This rank's part in the job. wrappers/start.c sets it. */
#ifndef TLOG_WRAPPERS_JOB_H
#define TLOG_WRAPPERS_JOB_H

#include <stdbool.h>
#include <unistd.h>

struct tlog_job {
    pid_t pid;      /* a forked child has no part in the job */
    bool has_world; /* between MPI_Init and MPI_Finalize */
    bool has_session;
    bool has_folder;
    bool has_fallback_folder; /* since this host cannot see the run's folder */
    bool is_together;         /* all ranks share the folder, synchronise, and convert at the end */
    bool is_leader;           /* it prints the job's messages: rank 0, or else the first to start */
};

extern struct tlog_job tlog_job;

static inline bool tlog_job_is_in_child(void)
{
    return tlog_job.pid != 0 && tlog_job.pid != getpid();
}

#endif

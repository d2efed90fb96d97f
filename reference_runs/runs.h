/* The reference runs: at the end of the job, the ranks repeat their costliest exchanges on scratch
 * buffers, to learn what each costs with nothing between its start and its wait. */
#ifndef TLOG_REFERENCE_RUNS_H
#define TLOG_REFERENCE_RUNS_H

/* Collective over the job's ranks, once the archive is written and while the raw logs still exist.
 */
void tlog_run_references(void);

#endif

/* Records when the threads of an OpenMP runtime work and when they wait, whichever runtime it is.
 * Nothing is recorded inside an MPI call, and no wait outside a team. openmp_regions.h has the
 * steps of a parallel region itself. */
#ifndef TLOG_RECORD_OPENMP_H
#define TLOG_RECORD_OPENMP_H

#include "libtrace/record/thread.h"

struct tlog_thread_team *tlog_openmp_fork_slowly(uint64_t site, uint32_t requested);
void tlog_openmp_join_slowly(void);
bool tlog_openmp_team_begin_slowly(const struct tlog_thread_team *team, uint32_t size,
                                   uint32_t member);
void tlog_openmp_work_done_slowly(void);
void tlog_openmp_team_left_slowly(void);

void tlog_openmp_wait(enum tlog_construct construct, uint64_t site);
void tlog_openmp_wait_end(void);
/* For a lock that may turn out to be free. Then no end follows. */
void tlog_openmp_may_wait(void);
void tlog_openmp_waited(enum tlog_construct construct, uint64_t site);

/* A task matters only if it interrupts a wait. It ends when `interrupted` is taken up again. */
void tlog_openmp_task(uint64_t site, const void *interrupted);
/* Returns whether that ended one. */
bool tlog_openmp_task_end(const void *resumed);

/* For the thread's recorder: after the run has changed, and when the thread ends. */
void tlog_openmp_refresh(struct tlog_thread *thread);
void tlog_openmp_close(struct tlog_thread *thread);

#endif

/* Records when the threads of an OpenMP runtime work and when they wait, whichever runtime it is.
 * Nothing is recorded inside an MPI call, and no wait outside a team. */
#ifndef TLOG_RECORD_OPENMP_H
#define TLOG_RECORD_OPENMP_H

#include "libtrace/format/records.h"

#include <stdbool.h>

struct tlog_thread;

/* What the members of a team need to know. It lasts until the join, and is written only where it
 * changes, so that it stays in their caches from one region to the next. */
struct tlog_thread_team {
    /* These four are the caller's. libgomp may look into a region's first word of data. */
    _Alignas(64) void *first_word;
    void (*body)(void *data);
    void *data;
    const void *runtime;

    uint64_t site;
    uint32_t forker; /* the number of its thread */
    uint32_t level;  /* the teams that this thread has open already */
};

#define TLOG_UPDATE(field, value)                                                                  \
    do {                                                                                           \
        if ((field) != (value))                                                                    \
            (field) = (value);                                                                     \
    } while (false)

/* NULL if the region is not recorded. Otherwise tlog_openmp_join must follow. */
struct tlog_thread_team *tlog_openmp_fork(uint64_t site, uint32_t requested);
void tlog_openmp_join(void);

/* In each member; member 0 is the thread that forked. Returns whether it is recorded. */
bool tlog_openmp_team_begin(const struct tlog_thread_team *team, uint32_t size, uint32_t member);
/* The member has reached the team's last barrier. */
void tlog_openmp_work_done(void);
/* For a runtime that tells a member other than the first when it is out of the team. */
void tlog_openmp_team_left(void);
/* Of the innermost team, or 0. */
uint64_t tlog_openmp_team_site(void);

void tlog_openmp_wait(enum tlog_construct construct, uint64_t site);
void tlog_openmp_wait_end(void);
/* For a wait that may turn out to be none, and then has no end. */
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

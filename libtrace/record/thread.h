/* The recorder of one thread. */
#ifndef TLOG_RECORD_THREAD_H
#define TLOG_RECORD_THREAD_H

#include "libtrace/record/openmp_frames.h"
#include "libtrace/record/ring.h"
#include "libtrace/record/run.h"
#include "libtrace/record/sites.h"
#include "libtrace/record/skipped.h"
#include "libtrace/record/user_events.h"

struct tlog_paths {
    struct tlog_path_bucket *buckets;
    struct tlog_path_store *store; /* NULL until the thread's first call */
};

struct tlog_thread {
    uint64_t epoch;              /* equals tlog_run.epoch while calls can take the fast path */
    tlog_return_word *open_call; /* NULL between calls */
    uintptr_t return_address;    /* the return address of that call */
    uint64_t due; /* the tick from which the next call measures the time off the CPU */
    struct tlog_ring ring;
    struct tlog_paths paths;
    struct tlog_slots *slots;
    /* Changes when a construct's slot may have lost its meaning; never 0. */
    uint64_t shapes_version;
    bool left_fast_path; /* since the latest entry */

    uint32_t number;
    uint64_t refreshed_epoch;
    struct tlog_sites sites;
    struct tlog_skips skips;
    struct tlog_user_events user;
    struct tlog_sample_log *samples; /* may be NULL */
    struct tlog_thread *next;
    bool vacant;
    bool is_dry_run; /* the tracer makes its calls, yet they must cost what the program's do */
    struct tlog_openmp_thread openmp;
};

/* Never NULL: a thread without a recorder has a dummy one, whose epoch is never current. */
extern TLOG_HIDDEN _Thread_local struct tlog_thread *tlog_self
    __attribute__((tls_model("initial-exec")));

/* Gives the calling thread recorder 0. Returns an errno. */
int tlog_threads_start(void);
/* This thread's recorder, up to date; NULL unless the run is recording or paused. */
struct tlog_thread *tlog_thread_current(void);
/* The same; a thread that has none yet gets this number, if it is free and not 0. */
struct tlog_thread *tlog_thread_current_as(uint32_t number);
void tlog_threads_visit(void (*visit)(struct tlog_ring *ring));
void tlog_threads_visit_with(void (*visit)(struct tlog_thread *thread, uint64_t value),
                             uint64_t value);
/* Runs `calls` with a temporary recorder that drops its records, if there is memory for one. */
void tlog_thread_dry_run(void (*calls)(void));
/* In a forked child. */
void tlog_threads_forget(void);

enum tlog_admission {
    TLOG_BYPASS,     /* nothing is recorded any more, or yet */
    TLOG_UNRECORDED, /* paused, or inside another call: keep count, so that the rest matches */
    TLOG_RECORDED,
};

/* Ends a call that an error handler has thrown or jumped out of, as far as that shows. */
bool tlog_thread_is_in_call(struct tlog_thread *thread);

/* Writes the counts of skipped operations for all threads, including those that have recorded
 * nothing since. This is safe while no other thread is in MPI, as those then write only under the
 * lock. */
void tlog_threads_write_skips(void);

enum tlog_admission tlog_admit_slowly(tlog_return_word *return_word);

/* A step took too long to count as part of the call that is about to be entered. */
TLOG_INLINE void tlog_leave_fast_path(struct tlog_thread *thread)
{
    thread->left_fast_path = true;
    tlog_ring_unprepare(&thread->ring);
}

TLOG_INLINE bool tlog_is_admitted(const struct tlog_thread *thread)
{
    uint64_t epoch = __atomic_load_n(&tlog_run.epoch, __ATOMIC_RELAXED);
    return TLOG_LIKELY(((thread->epoch ^ epoch) | (uintptr_t)thread->open_call) == 0);
}

TLOG_INLINE enum tlog_admission tlog_admit(tlog_return_word *return_word)
{
    return tlog_is_admitted(tlog_self) ? TLOG_RECORDED : tlog_admit_slowly(return_word);
}

#endif

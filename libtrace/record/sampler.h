/* Samples the stacks of the program's threads, each by a timer on its own CPU time. */
#ifndef TLOG_RECORD_SAMPLER_H
#define TLOG_RECORD_SAMPLER_H

#include "libtrace/record/peek.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct tlog_thread;

/* Before MPI starts, to tell the program's threads from those that MPI adds. */
void tlog_sampler_prepare(void);
/* Sets the period in the rank's facts, or why there is none. Before the first recorder is made. */
void tlog_sampler_start(void);
void tlog_sampler_stop(void);

/* The calling thread has got a recorder, or with NULL is about to give it up. */
void tlog_sampler_use_recorder(struct tlog_thread *recorder);

/* The calling thread is about to set this. One that is too small ends the thread's samples. */
void tlog_sampler_expect_signal_stack(const stack_t *stack);

typedef __typeof__(pthread_create) tlog_thread_creator;

/* Stands in for pthread_create, which is `create`. */
int tlog_sampler_create_thread(tlog_thread_creator *create, pthread_t *thread,
                               const pthread_attr_t *attributes, void *(*start)(void *),
                               void *argument);

/* What the sampler knows of one thread. These are never freed, but serve later threads. */
struct tlog_sampled_thread {
    pid_t id; /* 0: it has ended */
    int timer;
    bool wants_log;
    struct tlog_thread *recorder; /* may be NULL */
    struct tlog_sample_log *log;  /* the recorder's, one for other threads, or NULL */
    void *signal_stack;
    struct tlog_span stack; /* empty if it is unknown */
    uint64_t python_state;  /* when it got its recorder; may be 0 */
    uint64_t cpu_time;      /* when the watcher last looked */
    bool was_found_blocked; /* with that CPU time */
    struct tlog_sampled_thread *next;
};

/* The first of a list that any thread may walk. */
struct tlog_sampled_thread *tlog_sampled_threads(void);

#endif

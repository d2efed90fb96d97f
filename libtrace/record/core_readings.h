/* Measures a thread's time off the CPU, preempted or blocked: the wall clock less its CPU clock. */
#ifndef TLOG_RECORD_CORE_READINGS_H
#define TLOG_RECORD_CORE_READINGS_H

#include "libtrace/format/samples.h"

#include <stdbool.h>

struct tlog_thread;

struct tlog_core_account {
    bool has_begun;
    uint64_t read_at; /* ticks */
    /* Totals in nanoseconds, and counts, as they were when time was last found to be lost. */
    uint64_t off_core;
    uint64_t run_queue;
    uint64_t sleeps;
    uint64_t preemptions;

    struct tlog_core_reading held; /* not yet written to the log; `since` is 0 if there is none */
    uint64_t held_until;
    uint64_t paid_until; /* limits the rate of records: each one moves this time on */
};

/* Call it at a call's entry, and then read the clock again, since the kernel likes to preempt a
 * thread here; and at a call's end, with `in_call`. Returns the tick before which it need not be
 * called again. Keeps errno. */
uint64_t tlog_core_read(struct tlog_thread *thread, uint64_t now, bool in_call);

/* The last reading before a pause, or before the thread or the run ends. Outside any call. */
void tlog_core_read_last(struct tlog_thread *thread);

#endif

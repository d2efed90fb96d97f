/* The signal that triggers samples. A program can catch, reset, block or wait for any signal that
 * it can name; PETSc aborts on SIGURG, and a real-time signal kills once it is reset. So samples
 * use the signal that glibc reserves for changing user ids in all threads, and hides from
 * sigaction, sigprocmask and sigwait. If no timer sent it, it is passed on to glibc's handler. */
#ifndef TLOG_RECORD_SAMPLE_SIGNAL_H
#define TLOG_RECORD_SAMPLE_SIGNAL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>
#include <ucontext.h>

/* `periods` have passed since the timer's last signal. All signals are blocked. */
typedef void tlog_timer_handler(void *owner, uint32_t periods, ucontext_t *context);

/* Whether a thread's CPU timer fires only on its way back from the kernel. Otherwise it may cut a
 * system call short. */
bool tlog_timers_are_harmless(void);

/* glibc sets its handler when the first thread is created, which must have happened. */
bool tlog_sample_signal_take(tlog_timer_handler *handler);

/* Starts a timer on the CPU time of a thread of this process. Returns its id, or -1. */
int tlog_timer_start(pid_t thread, uint64_t period_ns, void *owner);
void tlog_timer_disarm(int timer);
void tlog_timer_delete(int timer);

/* The CPU clock of a thread of this process, as pthread_getcpuclockid makes it. */
static inline clockid_t tlog_cpu_clock_of(pid_t thread)
{
    enum { SCHEDULER_TIME_OF_THREAD = 6 };
    return (clockid_t)(~(unsigned)thread << 3 | SCHEDULER_TIME_OF_THREAD);
}

#endif

/* Keeps the side effects of the tracer's system calls from the program: errno, the signals that a
 * failed write raises, and thread cancellation. */
#ifndef TLOG_RECORD_SYSCALL_GUARD_H
#define TLOG_RECORD_SYSCALL_GUARD_H

#include <signal.h>

struct tlog_syscall_guard {
    int saved_errno;
    int cancel_state;
    sigset_t mask;
};

void tlog_syscall_guard_begin(struct tlog_syscall_guard *guard);
/* Also holds back all signals but faults, for work that a handler's MPI call must not re-enter. */
void tlog_syscall_guard_begin_undisturbed(struct tlog_syscall_guard *guard);
void tlog_syscall_guard_end(const struct tlog_syscall_guard *guard);

#endif

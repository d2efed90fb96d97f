#include "libtrace/record/syscall_guard.h"

#include <errno.h>
#include <pthread.h>

static void begin(struct tlog_syscall_guard *guard, const sigset_t *blocked)
{
    guard->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    pthread_sigmask(SIG_BLOCK, blocked, &guard->mask);
}

void tlog_syscall_guard_begin(struct tlog_syscall_guard *guard)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    begin(guard, &blocked);
}

void tlog_syscall_guard_begin_undisturbed(struct tlog_syscall_guard *guard)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t index = 0; index < sizeof faults / sizeof *faults; index++)
        sigdelset(&blocked, faults[index]);
    begin(guard, &blocked);
}

void tlog_syscall_guard_end(const struct tlog_syscall_guard *guard)
{
    /* A signal that the program had not blocked can be pending only because of us. */
    sigset_t ours;
    sigemptyset(&ours);
    if (!sigismember(&guard->mask, SIGXFSZ))
        sigaddset(&ours, SIGXFSZ);
    if (!sigismember(&guard->mask, SIGPIPE))
        sigaddset(&ours, SIGPIPE);
    const struct timespec no_wait = {0};
    while (sigtimedwait(&ours, NULL, &no_wait) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
    pthread_setcancelstate(guard->cancel_state, NULL);
    errno = guard->saved_errno;
}

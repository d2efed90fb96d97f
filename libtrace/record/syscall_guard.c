#include "libtrace/record/syscall_guard.h"

#include <errno.h>
#include <pthread.h>

void tlog_syscall_guard_begin(struct tlog_syscall_guard *guard)
{
    guard->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &guard->mask);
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

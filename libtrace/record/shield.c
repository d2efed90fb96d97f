#include "libtrace/record/shield.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 3 * PATH_MAX };

void tlog_shield_raise(struct tlog_shield *shield)
{
    shield->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield->cancel_state);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &shield->mask);
}

void tlog_shield_lower(const struct tlog_shield *shield)
{
    /* A signal that the program had not blocked can be pending only because of us. */
    sigset_t ours;
    sigemptyset(&ours);
    if (!sigismember(&shield->mask, SIGXFSZ))
        sigaddset(&ours, SIGXFSZ);
    if (!sigismember(&shield->mask, SIGPIPE))
        sigaddset(&ours, SIGPIPE);
    const struct timespec no_wait = {0};
    while (sigtimedwait(&ours, NULL, &no_wait) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &shield->mask, NULL);
    pthread_setcancelstate(shield->cancel_state, NULL);
    errno = shield->saved_errno;
}

void tlog_say(const char *format, ...)
{
    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    /* The thread's stack may be too small for a line with paths in it. */
    char short_line[256], *long_line = malloc(LONGEST_LINE);
    char *line = long_line ? long_line : short_line;
    size_t room = long_line ? LONGEST_LINE : sizeof short_line;
    size_t length = (size_t)snprintf(line, room, "tlog: ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, room - length - 1, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';
    /* Not through stdio, whose buffer and orientation belong to the program. */
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR) {
    }
    free(long_line);
    tlog_shield_lower(&shield);
}

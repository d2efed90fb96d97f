/* Keeps the side effects of the tracer's system calls from the program: errno, the signals that a
 * failed write raises, and thread cancellation. */
#ifndef TLOG_RECORD_SHIELD_H
#define TLOG_RECORD_SHIELD_H

#include <signal.h>

struct tlog_shield {
    int saved_errno;
    int cancel_state;
    sigset_t mask;
};

void tlog_shield_raise(struct tlog_shield *shield);
void tlog_shield_lower(const struct tlog_shield *shield);

/* Writes "tlog: TEXT" as one line to standard error. */
void tlog_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

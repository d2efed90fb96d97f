/* The tracer's messages to the user. */
#ifndef TLOG_RECORD_SAY_H
#define TLOG_RECORD_SAY_H

/* Writes "tlog: TEXT" as one line to standard error. */
void tlog_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

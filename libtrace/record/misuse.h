/* Warnings about wrong calls to the tlog API: one of each kind, however many ranks make them. */
#ifndef TLOG_RECORD_MISUSE_H
#define TLOG_RECORD_MISUSE_H

enum tlog_misuse { TLOG_MISUSE_TIMING, TLOG_MISUSE_BALANCE, TLOG_MISUSE_ARGUMENT, TLOG_MISUSES };

/* Keeps the first warning of a kind for the end of the run. */
void tlog_misuse(enum tlog_misuse kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Hands over the warning that was kept; empty if there is none, or it was taken before. */
const char *tlog_misuse_take(enum tlog_misuse kind);

#endif

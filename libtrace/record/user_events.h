/* What the program logs itself: named regions, marks and the classic numbered events. */
#ifndef TLOG_RECORD_USER_EVENTS_H
#define TLOG_RECORD_USER_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tlog_thread;

enum {
    TLOG_MAX_NESTING = 1000,
    TLOG_CLASSIC_START = 1,
    TLOG_CLASSIC_END = 2,
    TLOG_CLASSIC_FIRST_IN = 10,
    TLOG_CLASSIC_INTERVALS = 9,
    TLOG_CLASSIC_EVENTS = 256,
};

struct tlog_name_tables;

struct tlog_user_events {
    struct tlog_name_tables *tables; /* allocated at the first name */
    uint32_t depth;                  /* may exceed TLOG_MAX_NESTING */
    uint32_t open_intervals[TLOG_CLASSIC_INTERVALS];
};

/* Names come with a length, since Fortran's have no NUL. */
void tlog_user_begin(const char *name, size_t length);
/* A NULL name ends the innermost region. */
void tlog_user_end(const char *name, size_t length);
void tlog_user_mark(const char *name, size_t length);
void tlog_user_classic(int event, int argument);
/* Works before the run starts, too. */
void tlog_user_name_event(int event, const char *name, size_t length);

/* Writes the names of events that were given before the run started. */
void tlog_user_events_start(struct tlog_thread *thread);
/* Ends the regions that are still open. */
void tlog_user_events_close(struct tlog_thread *thread);

#endif

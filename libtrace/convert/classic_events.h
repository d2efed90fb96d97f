/* The event numbers of the classic API. */
#ifndef TLOG_CONVERT_CLASSIC_EVENTS_H
#define TLOG_CONVERT_CLASSIC_EVENTS_H

enum {
    CLASSIC_START = 1,
    CLASSIC_END = 2,
    CLASSIC_FIRST_IN = 10, /* followed by its OUT, then by the next interval */
    CLASSIC_LAST_OUT = 27,
    CLASSIC_FIRST_INSTANT = 31,
    CLASSIC_LAST_INSTANT = 39,
    CLASSIC_EVENTS = 256,
};

#endif

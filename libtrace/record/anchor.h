/* Where a wrapper keeps its return address, which stays as it is while the call lasts. */
#ifndef TLOG_RECORD_ANCHOR_H
#define TLOG_RECORD_ANCHOR_H

#include <stdint.h>

typedef const volatile uint64_t tlog_anchor;

/* Asking for it makes the wrapper save the frame pointer, so that unwinding needs no register. */
#define TLOG_ANCHOR() ((tlog_anchor *)__builtin_frame_address(0) + 1)

#endif

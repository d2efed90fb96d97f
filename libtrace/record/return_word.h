/* The word on the stack that holds a wrapper's return address. It does not change while the call
 * lasts, so its address and its value identify the call. */
#ifndef TLOG_RECORD_RETURN_WORD_H
#define TLOG_RECORD_RETURN_WORD_H

#include <stdint.h>

typedef const volatile uint64_t tlog_return_word;

/* Taking it makes the wrapper save the frame pointer, so that unwinding needs no register. */
#define TLOG_RETURN_WORD() ((tlog_return_word *)__builtin_frame_address(0) + 1)

#endif

/* The records of a sample log, which holds a thread's samples and core readings. It has the same
 * blocks, ring, modules and Python frames as the log of a thread's calls. */
#ifndef TLOG_FORMAT_SAMPLES_H
#define TLOG_FORMAT_SAMPLES_H

#include <stdint.h>

enum tlog_sample_record_kind {
    /* A node of the tree of stacks. slot: its number, from 1, which may be given again. arg: the
     * number of its caller, or 0. flags: tlog_frame_flags. `time` holds its address. */
    TLOG_RECORD_FRAME = 48,
    /* slot: the innermost frame, or 0 if the stack says nothing about that time. arg: the periods
     * of CPU time that it stands for; 0 if the thread was found blocked. */
    TLOG_RECORD_SAMPLE = 49,
    /* arg: the bytes of the tlog_core_reading that follows. Its `time` may be earlier than that of
     * the samples before it. */
    TLOG_RECORD_CORE_READING = 50,
};

enum tlog_frame_flags {
    TLOG_FRAME_INTERRUPTED = 1, /* the address is an instruction's, not a return address */
    TLOG_FRAME_CUT_SHORT = 2,   /* it had callers, which are unknown */
};

#define TLOG_FRAME_SLOTS 32768

/* The nanoseconds without a core between `since` and the record's time. */
struct tlog_core_reading {
    uint64_t since;     /* ticks */
    float preempted[2]; /* outside MPI calls, and inside */
    float blocked[2];
};

#endif

/* The forks, teams, waits and tasks that are open on a thread. */
#ifndef TLOG_RECORD_OPENMP_FRAMES_H
#define TLOG_RECORD_OPENMP_FRAMES_H

#include "libtrace/format/hints.h"
#include "libtrace/format/records.h"

#include <stdbool.h>

enum { TLOG_OPENMP_LEVELS = 16 };

/* What the threads of an OpenMP team need to know of their region. It lasts until the join. Fields
 * are written only when they change, so that it stays in the threads' caches from one region to the
 * next. */
struct tlog_thread_team {
    /* These five are the caller's. libgomp may look into a region's first word of data. */
    _Alignas(64) void *first_word;
    void (*body)(void *data);
    void *data;
    const void *runtime;
    uint32_t size;

    /* Goes up when the members are to flush. The whole team waits for any thread's flush, so all
     * flush at once. */
    uint32_t flushes;
    uint64_t site;
    uint32_t forker; /* the number of its thread */
    uint32_t level;  /* the teams that this thread has open already */
};

#define TLOG_UPDATE(field, value)                                                                  \
    do {                                                                                           \
        if (TLOG_UNLIKELY((field) != (value)))                                                     \
            (field) = (value);                                                                     \
    } while (false)

/* A team's frame is kept after the team ends, to be reused by the next one like it. */
struct tlog_openmp_frame {
    uint64_t site;
    uint64_t time;
    uint64_t position;       /* of the log, after its record */
    uint64_t shapes_version; /* at which `slot` was found; 0: it was not */
    const void *interrupted;
    uint32_t argument; /* the threads that a fork asks for, or the member of a team */
    uint32_t size;
    uint32_t forker;
    uint32_t level;
    uint32_t ignored_waits; /* that are open inside it */
    uint16_t slot;
    uint8_t step; /* that begins it */
    uint8_t construct;
};

struct tlog_openmp_thread {
    uint64_t epoch; /* equals tlog_run.epoch while recording, unless a frame is held */
    /* The same, but only if the clock is the cycle counter, which is read inline. */
    uint64_t inline_epoch;
    uint32_t level;
    uint32_t depth;
    uint32_t held;    /* the innermost frames, which began during a pause and are not in the log */
    uint32_t flushes; /* as its last team had it */
    bool is_recording;
    bool is_used;
    uint64_t may_wait_since;
    /* The first stands for being in no team. */
    _Alignas(64) struct tlog_openmp_frame frames[TLOG_OPENMP_NESTING + 1];
    struct tlog_thread_team teams[TLOG_OPENMP_LEVELS];
};

#endif

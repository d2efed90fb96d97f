/* The recording of this process, from its start to its end. */
#ifndef TLOG_RECORD_RUN_H
#define TLOG_RECORD_RUN_H

#include "libtrace/format/files.h"
#include "libtrace/format/records.h"
#include "libtrace/record/hints.h"
#include "libtrace/record/settings.h"

#include <stddef.h>

struct tlog_thread;

struct tlog_function {
    const char *name;
    enum tlog_role role;
};

/* What the layer above tells the recorder. */
struct tlog_client {
    const struct tlog_function *functions;
    /* Of a struct that begins with a tlog_thread; the rest starts as zeros. */
    size_t thread_size;
    /* Called in each thread before its next call, after tlog_run_changed. */
    void (*refresh)(struct tlog_thread *thread);
};

enum tlog_state { TLOG_IDLE, TLOG_RECORDING, TLOG_PAUSED, TLOG_ENDED };

struct tlog_run {
    /* Goes up whenever threads must look at the rest again: the one thing a usual call checks. */
    uint64_t epoch;
    uint64_t poll_gap; /* ticks */
    double ticks_per_ns;
    uint64_t resumed; /* when the latest pause ended, in ticks */
    enum tlog_state state;
    const struct tlog_client *client;
    struct tlog_settings settings;
    struct tlog_rank_file facts;
    char folder[PATH_MAX];
};

extern TLOG_HIDDEN struct tlog_run tlog_run;

/* Reads the settings and starts the clock. Touches no file. */
void tlog_run_prepare(const struct tlog_client *client);
/* Starts recording into `folder`, with facts.rank and facts.world_size set. Returns an errno. */
int tlog_run_start(void);
/* Pauses or resumes; returns whether that changed anything. */
bool tlog_run_pause(bool paused);
/* Makes all that has been recorded readable from the files, with the latest facts. */
void tlog_run_write_out(void);
void tlog_run_finish(void);
void tlog_run_remove_files(void);

/* Gives up recording, with one warning. */
void tlog_run_stop(enum tlog_stop_reason reason, int error);
/* Counts bytes against TLOG_MAX_SIZE, and stops the recording at the limit. */
bool tlog_run_may_write(uint64_t size);
/* Until TLOG_MAX_SIZE. */
uint64_t tlog_run_room_left(void);
void tlog_run_count_thread(void);
/* Adds the cores of the calling thread, as an OpenMP runtime may bind each thread to its own. */
void tlog_run_count_cores(void);
/* Keeps the first reason that it is given. */
void tlog_run_note_openmp_gap(enum tlog_openmp_gap gap);

static inline void tlog_run_changed(void)
{
    __atomic_add_fetch(&tlog_run.epoch, 1, __ATOMIC_SEQ_CST);
}

static inline enum tlog_state tlog_run_state(void)
{
    return __atomic_load_n(&tlog_run.state, __ATOMIC_ACQUIRE);
}

#endif

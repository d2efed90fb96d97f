/* The recording of this process, from its start to its end. */
#ifndef TLOG_RECORD_RUN_H
#define TLOG_RECORD_RUN_H

#include "libtrace/format/files.h"
#include "libtrace/format/hints.h"
#include "libtrace/format/records.h"
#include "libtrace/record/settings.h"

#include <stddef.h>

struct tlog_thread;

struct tlog_function {
    const char *name;
    enum tlog_role role;
};

/* What the MPI wrappers tell the recorder, which knows nothing of MPI. */
struct tlog_client {
    const struct tlog_function *functions;
    /* Of a struct that begins with a tlog_thread; the rest starts as zeros. */
    size_t thread_size;
    /* Called in each thread before its next call, after tlog_run_changed. */
    void (*refresh)(struct tlog_thread *thread);
};

enum tlog_state { TLOG_IDLE, TLOG_RECORDING, TLOG_PAUSED, TLOG_ENDED };

struct tlog_recording {
    /* Goes up on every change that threads must notice. The fast path checks only this. */
    uint64_t epoch;
    uint64_t poll_gap; /* in ticks: failed polls that are closer than this are merged */
    double ticks_per_ns;
    uint64_t resumed; /* when the latest pause ended, in ticks */
    enum tlog_state state;
    const struct tlog_client *client;
    struct tlog_settings settings;
    struct tlog_rank_file facts;
    char folder[PATH_MAX];
    bool has_reached_max_size; /* so its trace has become a summary */
};

/* All files read `tlog_run` directly, but only run.c can write it. Declaring the variable itself
 * const would let the compiler assume that it never changes. */
TLOG_INLINE const struct tlog_recording *tlog_run_for_reading(void)
{
    extern TLOG_HIDDEN struct tlog_recording tlog_recording;
    return &tlog_recording;
}
#define tlog_run (*tlog_run_for_reading())

/* Writing through a pointer to one of its fields would otherwise be a mere warning. */
#if defined(__clang__)
#pragma clang diagnostic error "-Wincompatible-pointer-types-discards-qualifiers"
#elif !defined(__cplusplus)
#pragma GCC diagnostic error "-Wdiscarded-qualifiers"
#endif

/* Reads the settings and starts the clock. Touches no file. */
void tlog_run_prepare(const struct tlog_client *client);
/* What only MPI can tell. It must come before the start. */
void tlog_run_set_rank(uint32_t rank, uint32_t world_size, bool has_progress_thread,
                       const char *mpi_library);
/* Starts recording into `folder`. Returns an errno. */
int tlog_run_start(const char *folder);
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
/* For a file that is made whatever the limit. */
void tlog_run_count_bytes(uint64_t size);
/* Until TLOG_MAX_SIZE. */
uint64_t tlog_run_room_left(void);
void tlog_run_count_thread(void);
/* Adds the cores of the calling thread, as an OpenMP runtime may bind each thread to its own. */
void tlog_run_count_cores(void);
/* These reach the rank's file when that is next written. */
void tlog_run_note_first_sync(struct tlog_clock_sync sync);
void tlog_run_note_last_sync(struct tlog_clock_sync sync);
void tlog_run_note_costs(struct tlog_costs costs);
void tlog_run_note_sampling(uint32_t period_ns, enum tlog_sample_gap gap);
void tlog_run_note_max_size(void);
/* Keeps the first reason that it is given. */
void tlog_run_note_openmp_gap(enum tlog_openmp_gap gap);

static inline void tlog_run_changed(void)
{
    extern TLOG_HIDDEN struct tlog_recording tlog_recording;
    __atomic_add_fetch(&tlog_recording.epoch, 1, __ATOMIC_SEQ_CST);
}

static inline enum tlog_state tlog_run_state(void)
{
    return __atomic_load_n(&tlog_run.state, __ATOMIC_ACQUIRE);
}

#endif

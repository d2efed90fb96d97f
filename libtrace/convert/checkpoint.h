/* Lets the conversion of a rank go on where an earlier one stopped, as the logs of a running job
 * grow.
 *
 * A checkpoint holds the converter's state at the end of each thread's flushed records; those in
 * the ring may still change. It lies beside the event files, whose first part it vouches for.
 * Only this very program reads it, and one that does not fit in every way is ignored. */
#ifndef TLOG_CONVERT_CHECKPOINT_H
#define TLOG_CONVERT_CHECKPOINT_H

#include "libtrace/convert/events.h"
#include "libtrace/convert/rank.h"

struct location;
struct process;

/* What a thread adds to the counts of its process. */
struct tally {
    struct call_counts counts;
    uint64_t without_comm;
    uint64_t unpaired_ends;
    uint64_t too_deep;
};

/* How far a thread has come. All zeros is its start. */
struct thread_mark {
    uint64_t position; /* in its records, in bytes */
    struct events_position events;
    uint64_t events_hash;
    uint64_t samples;
    uint64_t core_readings;
    uint64_t transfers; /* as in its process */
    struct tally tally;
};

struct checkpoint {
    struct thread_checkpoint {
        struct thread_mark mark;
        struct bytes state;
    } * threads;
    bool has_advanced;
    struct tally other_threads; /* while one is converted */
    /* The rank's job, on the time scale of the events that were written before. */
    struct rank_job job;
    struct rank_plan plan;
};

/* A hash that is the same only for the logs of one process. */
uint64_t checkpoint_identity(const struct tlog_rank_file *file);

/* For a fresh process. If its job keeps checkpoints, gives it `checkpoint` with what was stored. */
void checkpoint_load(struct checkpoint *checkpoint, struct process *process);
/* After the last thread, and before any definition is renamed. */
void checkpoint_store(struct process *process);

/* For a fresh location, whose files are open. Skips what was converted before. */
void checkpoint_resume(struct location *location);
/* Notes the location's present state, which is between two records. */
void checkpoint_advance(struct location *location);
void checkpoint_end_thread(struct location *location);
/* For each definition that the location has read. */
void checkpoint_keep(struct location *location, const struct tlog_record *definition);

#endif

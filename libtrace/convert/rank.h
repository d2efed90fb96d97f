/* Converts the logs of one rank. */
#ifndef TLOG_CONVERT_RANK_H
#define TLOG_CONVERT_RANK_H

#include "libtrace/convert/definitions.h"
#include "libtrace/convert/otf2_layout.h"
#include "libtrace/convert/plan.h"
#include "libtrace/convert/symbols.h"

struct rank_job {
    const char *raw;
    const char *locations; /* the folder for its event files */
    uint32_t rank;
    bool is_in_job; /* the rank converts its own logs */
    const struct survey *survey;
    const struct rank_plan *plan;
    const uint64_t *sizes; /* how much of each thread's log to read, or NULL for all */
    struct symbols *symbols;
    /* Called now and then with the bytes read since; false cancels. May be NULL. */
    bool (*advance)(void *context, uint64_t bytes);
    void *context;
    /* NULL, or else the conversion keeps a checkpoint, and stores the clock's correction here. */
    struct clock_offsets *offsets;
};

/* What the recorder has done for a rank. */
struct call_counts {
    uint64_t calls;
    uint64_t first; /* the first call from each call path */
    uint64_t slow;  /* the others that left the fast path */
    uint64_t requests;
    double own_work; /* nanoseconds of slow steps, which the recorder timed itself */
};

static inline double cost_in_ns(const struct rank_job *job, uint32_t cost)
{
    /* A larger cost comes from a damaged file, or from preemption during the measurement. */
    double nanoseconds = cost * job->plan->clock.rate / TLOG_COST_SCALE;
    return nanoseconds < 10000 ? nanoseconds : 0;
}

/* In a stream of reports, it is followed by a uint64_t count of events for each thread, then by
 * the warnings as texts, and then by the pairs of its description (format/description.h). */
struct rank_report {
    int64_t last_time;
    uint32_t threads; /* 0: it wrote no files */
    uint32_t warnings;
    uint32_t incomplete; /* some of what the rank did is missing */
    uint32_t left_out;   /* and may still be in its logs */
    struct call_counts counts;
    uint64_t overhead; /* an estimate in nanoseconds; 0: unknown */
    uint64_t description_size;
};

/* Writes the event files, and appends the rank's report and its packed definitions. */
void convert_rank(const struct rank_job *job, struct bytes *report, struct bytes *definitions,
                  struct failure *failure);

/* Writes the definition file of each of the rank's locations, and returns the size of one. The
 * mappings lead from the rank's ids to its process's, and from those to the archive's. The second
 * is NULL if those are the same. */
size_t write_rank_mappings(const struct rank_job *job, const struct bytes *to_process,
                           const struct bytes *to_global, struct failure *failure);

#endif

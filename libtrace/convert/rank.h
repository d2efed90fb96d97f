/* Converts the logs of one rank. */
#ifndef TLOG_CONVERT_RANK_H
#define TLOG_CONVERT_RANK_H

#include "libtrace/convert/definitions.h"
#include "libtrace/convert/plan.h"
#include "libtrace/convert/symbols.h"

struct rank_job {
    const char *raw;
    const char *locations; /* the folder for its event files */
    uint32_t rank;
    const struct survey *survey;
    const struct rank_plan *plan;
    const uint64_t *sizes; /* how much of each thread's log to read, or NULL for all */
    struct symbols *symbols;
    /* Called now and then with the bytes read since; false cancels. May be NULL. */
    bool (*advance)(void *context, uint64_t bytes);
    void *context;
};

/* In a stream of reports, it is followed by a uint64_t count of events for each thread, and then
 * by the warnings as texts. */
struct rank_report {
    int64_t last_time;
    uint32_t threads; /* 0: it wrote no files */
    uint32_t warnings;
    uint32_t incomplete; /* some of what the rank did is missing */
    uint32_t left_out;   /* and may still be in its logs */
};

/* Writes the event files, and appends the rank's report and its packed definitions. */
void convert_rank(const struct rank_job *job, struct bytes *report, struct bytes *definitions,
                  struct failure *failure);

/* Writes the definition file of each of the rank's locations, and returns the size of one. */
size_t write_rank_mappings(const struct rank_job *job, const struct bytes *mapping,
                           struct failure *failure);

static inline uint64_t location_id(uint32_t rank, uint32_t thread)
{
    return (uint64_t)thread << 32 | rank;
}

#endif

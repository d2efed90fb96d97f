/* A first look at a rank's files: what must be known of all ranks before any is converted. */
#ifndef TLOG_CONVERT_SURVEY_H
#define TLOG_CONVERT_SURVEY_H

#include "libtrace/convert/bytes.h"
#include "libtrace/format/liveness.h"
#include "libtrace/format/reader.h"

struct survey {
    struct tlog_rank_file file; /* with the latest pair of any ring; zeros unless has_file */
    uint64_t last_ticks;        /* the latest time that is known of the rank */
    uint64_t view;              /* see survey_view; only where several processes convert */
    uint32_t threads;           /* 0: the rank left no logs */
    uint32_t other_threads;     /* that have only samples */
    uint8_t has_file;
    uint8_t synced_at_start;
    uint8_t liveness; /* a finished rank counts as ended */
};

/* Reads the rank's file and its rings. If `sizes` is not NULL, it gets a uint64_t for each thread:
 * the bytes that it has recorded so far. */
void survey_rank(const char *raw, uint32_t rank, struct survey *survey, struct bytes *sizes);

/* A hash of which of the rank's files this host can read. Some may be links into one host's
 * storage. */
uint64_t survey_view(const char *raw, uint32_t rank, const struct survey *survey);

/* Finds last_ticks of a rank that never finished. */
void survey_last_time(const char *raw, uint32_t rank, struct survey *survey);

/* The job's size, or 0 with the reason in `problem`. */
uint32_t survey_world_size(const char *raw, struct tlog_problem *problem);

#endif

/* Puts every rank's ticks on one time line. clocks.c gives the method and its errors. */
#ifndef TLOG_CONVERT_CLOCKS_H
#define TLOG_CONVERT_CLOCKS_H

#include "libtrace/convert/survey.h"

enum clock_doubt {
    CLOCK_TRUSTED,
    CLOCK_RATE_GUESSED, /* no rank on its host has two tlog_clock_pair readings to give a rate */
    CLOCK_BORROWED,     /* the rank has no file, so it takes the first rank's clock */
};

struct clock_map {
    uint64_t ticks;     /* an instant near the start */
    double time;        /* the same in nanoseconds of the trace */
    double rate;        /* nanoseconds for each tick */
    double error;       /* a bound in nanoseconds, or negative if there is none */
    double start_error; /* the same at the sync in MPI_Init */
    uint32_t doubt;
    uint32_t owner; /* the lowest rank that shares this map */
};

/* Ticks are subtracted as integers, since they are too large for a double. */
static inline double clock_time(const struct clock_map *map, uint64_t ticks)
{
    return map->time + (double)(int64_t)(ticks - map->ticks) * map->rate;
}

/* Times past this, some thirty years, come from damage. */
#define LATEST_TIME 1e18

/* Fills a map for each rank, and says what CLOCK_REALTIME was at the trace's time 0. Fails only
 * for lack of memory. */
bool align_clocks(const struct survey *surveys, uint32_t ranks, struct clock_map *maps,
                  uint64_t *realtime_at_zero);

#endif

/* In MPI_Init and MPI_Finalize, each rank plays ping-pong with its parent in a binomial tree. The
 * quickest round trip gives a sync: an instant on both clocks, off by at most half that trip. The
 * first case that applies gives the rank's offset and rate, and the bound on its error:
 *
 * 1. It reads the same counter as a lower rank, and its syncs agree: that rank's map and bound.
 * 2. Two syncs: the line through them. The bound is the larger of their errors, each summed along
 *    the path to rank 0, and it grows outside them.
 * 3. One sync, or two too close to give a rate: that sync, and the rate of the rank's own monotonic
 *    clock. The bound is the sync's error plus 500 ppm of the run.
 * 4. No sync: the hosts' CLOCK_REALTIME at the start, and the same rate. The bound is the kernels'
 *    for that clock plus 500 ppm of the run, and unknown if a host is not synchronised.
 *
 * Where a sync is missing, collective_syncs.h may supply one from the program's collectives. */
#include "libtrace/convert/clocks.h"

#include "libtrace/convert/table.h"

#include <string.h>

/* The kernel steers a clock by at most 500 ppm, and crystals are better than that. */
#define LARGEST_DRIFT 500e-6
#define UNKNOWN (-1.0)

struct alignment {
    const struct survey *surveys;
    struct clock_map *maps;
    uint32_t ranks;
    uint32_t reference;   /* the lowest rank that has a file */
    struct table domains; /* gives the lowest rank in each */
};

static double between(uint64_t from, uint64_t to)
{
    return (double)(int64_t)(to - from);
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double distance(double a, double b)
{
    return larger(a - b, b - a);
}

static double sum_of_errors(double a, double b)
{
    return a < 0 || b < 0 ? UNKNOWN : a + b;
}

static bool is_plausible(double rate)
{
    return rate > 1e-3 && rate < 1e5;
}

/* By the rank's own monotonic clock; 0 if it cannot be told. */
static double rate_by_pairs(const struct tlog_rank_file *file)
{
    if (file->clock_source == TLOG_CLOCK_MONOTONIC)
        return 1;
    double ticks = between(file->first_pair.ticks, file->last_pair.ticks);
    double time = between(file->first_pair.nanoseconds, file->last_pair.nanoseconds);
    return file->last_pair.ticks && ticks > 0 && is_plausible(time / ticks) ? time / ticks : 0;
}

/* A map that is right at the rank's first pair, at time 0, and has the rank's own rate. */
static struct clock_map own_map(const struct alignment *alignment, uint32_t rank)
{
    const struct tlog_rank_file *file = &alignment->surveys[rank].file;
    struct clock_map map = {
        .ticks = file->first_pair.ticks, .rate = rate_by_pairs(file), .owner = rank};
    for (uint32_t other = 0; map.rate == 0 && other < alignment->ranks; other++) {
        const struct tlog_rank_file *neighbor = &alignment->surveys[other].file;
        if (neighbor->clock_source == file->clock_source && !strcmp(neighbor->host, file->host))
            map.rate = rate_by_pairs(neighbor);
    }
    if (map.rate == 0) {
        map.rate = 1;
        map.doubt = CLOCK_RATE_GUESSED;
    }
    return map;
}

/* The parent's map, if the sync can be used. */
static const struct clock_map *parent_of(const struct alignment *alignment, uint32_t rank,
                                         const struct tlog_clock_sync *sync)
{
    if (!sync->measured || sync->parent < 0 || (uint32_t)sync->parent >= rank ||
        !alignment->surveys[sync->parent].has_file)
        return NULL;
    return &alignment->maps[sync->parent];
}

/* An instant on a rank's counter whose time in the trace was measured. */
struct fix {
    uint64_t ticks;
    double time;
    double own_error;
    const struct clock_map *parent;
};

static int find_fixes(const struct alignment *alignment, uint32_t rank, double rate,
                      struct fix fixes[2])
{
    const struct tlog_rank_file *file = &alignment->surveys[rank].file;
    const struct tlog_clock_sync *syncs[2] = {&file->first_sync, &file->last_sync};
    int count = 0;
    for (int index = 0; index < 2; index++) {
        const struct tlog_clock_sync *sync = syncs[index];
        const struct clock_map *parent = parent_of(alignment, rank, sync);
        /* Each side rounded to a tick. */
        if (parent)
            fixes[count++] =
                (struct fix){sync->ticks, clock_time(parent, sync->parent_ticks),
                             ((double)sync->error_ticks + 1) * rate + parent->rate, parent};
    }
    return count;
}

static double error_of(const struct fix *fix)
{
    return sum_of_errors(fix->own_error, fix->parent->error);
}

static bool agrees(const struct clock_map *map, const struct fix *fix)
{
    double tolerance = fix->own_error;
    if (map->owner != fix->parent->owner)
        tolerance += larger(map->error, 0) + larger(fix->parent->error, 0);
    return distance(clock_time(map, fix->ticks), fix->time) <= tolerance;
}

/* The map of a lower rank that reads the very same counter, or NULL. */
static const struct clock_map *shared_map(struct alignment *alignment, uint32_t rank,
                                          const struct fix *fixes, int count)
{
    const struct tlog_rank_file *file = &alignment->surveys[rank].file;
    if (!file->clock_domain)
        return NULL;
    uint64_t key[2] = {file->clock_domain, file->clock_source};
    uint32_t known = alignment->domains.count;
    uint32_t id = table_add(&alignment->domains, key, sizeof key);
    if (id == NO_ID)
        return NULL;
    if (id == known) {
        alignment->domains.entries[id].number = rank;
        return NULL;
    }
    const struct clock_map *map = &alignment->maps[alignment->domains.entries[id].number];
    for (int index = 0; index < count; index++)
        if (!agrees(map, &fixes[index]))
            return NULL;
    return map;
}

/* The bounds hold from here on. Nothing is sent before a sync in MPI_Init. */
static uint64_t first_call(const struct survey *survey)
{
    return survey->synced_at_start ? survey->file.first_sync.ticks : survey->file.first_pair.ticks;
}

/* Keeps the map's rate, which may be off by the largest drift on either side of `ticks`. */
static struct clock_map pin(struct clock_map map, const struct survey *survey, uint64_t ticks,
                            double time, double error)
{
    double span = larger(between(ticks, survey->last_ticks), between(first_call(survey), ticks));
    map.ticks = ticks;
    map.time = time;
    map.error =
        map.doubt ? UNKNOWN : sum_of_errors(error, LARGEST_DRIFT * larger(span, 0) * map.rate);
    return map;
}

/* The line through two fixes, unless they are so close that the pairs give a better rate. */
static bool fit_line(struct clock_map *map, const struct survey *survey, const struct fix fixes[2])
{
    double ticks = between(fixes[0].ticks, fixes[1].ticks);
    double time = fixes[1].time - fixes[0].time;
    if (ticks <= 0 || !is_plausible(time / ticks))
        return false;
    double noise = fixes[0].own_error + fixes[1].own_error;
    if (noise > LARGEST_DRIFT * time && distance(time, ticks * map->rate) <= noise)
        return false;

    double first = error_of(&fixes[0]);
    double last = error_of(&fixes[1]);
    double beyond = larger(between(fixes[1].ticks, survey->last_ticks), 0) / ticks;
    double before = larger(between(first_call(survey), fixes[0].ticks), 0) / ticks;
    double error = first < 0 || last < 0
                       ? UNKNOWN
                       : larger(first + (first + last) * before, last + (first + last) * beyond);
    *map = (struct clock_map){fixes[0].ticks,   fixes[0].time, time / ticks, error,
                              map->start_error, CLOCK_TRUSTED, map->owner};
    return true;
}

/* A shared map's bound was made for as long as its owner lived. */
static struct clock_map prolong(const struct alignment *alignment, struct clock_map map,
                                const struct survey *survey)
{
    double longer = between(alignment->surveys[map.owner].last_ticks, survey->last_ticks);
    if (map.owner != alignment->reference && longer > 0)
        map.error = sum_of_errors(map.error, LARGEST_DRIFT * longer * map.rate);
    return map;
}

static struct clock_map align_rank(struct alignment *alignment, uint32_t rank)
{
    const struct survey *survey = &alignment->surveys[rank];
    struct clock_map map = own_map(alignment, rank);
    struct fix fixes[2];
    int count = find_fixes(alignment, rank, map.rate, fixes);
    const struct clock_map *shared = shared_map(alignment, rank, fixes, count);
    if (shared)
        return prolong(alignment, *shared, survey);
    if (rank != alignment->reference)
        map.start_error = count && survey->synced_at_start && fixes[0].ticks == first_call(survey)
                              ? sum_of_errors(fixes[0].own_error, fixes[0].parent->start_error)
                              : UNKNOWN;
    if (rank == alignment->reference || (count == 2 && fit_line(&map, survey, fixes)))
        return map;
    if (count)
        return pin(map, survey, fixes[0].ticks, fixes[0].time, error_of(&fixes[0]));

    const struct tlog_rank_file *reference = &alignment->surveys[alignment->reference].file;
    return pin(map, survey, map.ticks, between(reference->realtime_ns, survey->file.realtime_ns),
               sum_of_errors((double)reference->realtime_error_ns,
                             (double)survey->file.realtime_error_ns));
}

bool align_clocks(const struct survey *surveys, uint32_t ranks, struct clock_map *maps,
                  uint64_t *realtime_at_zero)
{
    struct alignment alignment = {.surveys = surveys, .maps = maps, .ranks = ranks};
    while (alignment.reference + 1 < ranks && !surveys[alignment.reference].has_file)
        alignment.reference++;

    double origin = 0;
    for (uint32_t rank = alignment.reference; rank < ranks; rank++) {
        if (!surveys[rank].has_file && rank != alignment.reference)
            continue;
        maps[rank] = align_rank(&alignment, rank);
        double start = clock_time(&maps[rank], surveys[rank].file.first_pair.ticks);
        if (start < origin && start > -LATEST_TIME)
            origin = start;
    }
    struct clock_map borrowed = maps[alignment.reference];
    borrowed.error = borrowed.start_error = UNKNOWN;
    borrowed.doubt = CLOCK_BORROWED;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (!surveys[rank].has_file)
            maps[rank] = borrowed;
        maps[rank].time -= origin;
    }
    *realtime_at_zero = surveys[alignment.reference].file.realtime_ns - (uint64_t)-origin;

    bool aligned = !alignment.domains.failed;
    table_free(&alignment.domains);
    return aligned;
}

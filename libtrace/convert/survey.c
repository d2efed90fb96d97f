#include "libtrace/convert/survey.h"

#include "libtrace/convert/raw_logs.h"
#include "libtrace/convert/system.h"
#include "libtrace/format/samples.h"
#include "libtrace/format/signature.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The archive gets two files for each missing rank, so a corrupt job size must be refused. */
enum { MOST_MISSING_RANKS = 1 << 16, MOST_MISSING_THREADS = 64 };

/* The rank's file may be older than its latest threads, or be damaged. */
static uint32_t count_threads(const char *raw, uint32_t rank, uint32_t declared)
{
    uint32_t found = 0;
    for (uint32_t thread = 0; thread < TLOG_MAX_THREADS; thread++) {
        if (tlog_log_exists(raw, rank, thread))
            found = thread + 1;
        else if (thread >= declared)
            return found > declared ? found : declared;
        else if (thread >= found + MOST_MISSING_THREADS)
            return thread;
    }
    return found;
}

/* The sampler writes the time and the peak memory there, several times a second. */
static void read_sample_ring(const char *raw, uint32_t rank, struct tlog_rank_file *file)
{
    struct tlog_log log;
    tlog_log_open(&log, raw, rank, TLOG_SAMPLE_LOG, TLOG_WHOLE_LOG);
    if (log.last_pair.ticks > file->last_pair.ticks)
        file->last_pair = log.last_pair;
    /* The rank file's figure dates from the rank's start. */
    file->peak_memory = log.peak_memory;
    tlog_log_close(&log);
}

void survey_rank(const char *raw, uint32_t rank, struct survey *survey, struct bytes *sizes)
{
    struct tlog_problem problem;
    memset(survey, 0, sizeof *survey);
    survey->has_file = tlog_read_rank_file(raw, rank, &survey->file, &problem);
    if (!survey->has_file)
        memset(&survey->file, 0, sizeof survey->file);
    else if (!survey->file.finished)
        survey->liveness = (uint8_t)tlog_liveness_of(raw, &survey->file);
    survey->synced_at_start = survey->file.first_sync.measured != 0;
    survey->threads = count_threads(raw, rank, survey->file.threads);
    while (survey->has_file && survey->threads && survey->other_threads < TLOG_MAX_THREADS &&
           tlog_log_exists(raw, rank, TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD | survey->other_threads))
        survey->other_threads++;
    if (survey->has_file && !survey->file.finished)
        read_sample_ring(raw, rank, &survey->file);

    for (uint32_t thread = 0; thread < survey->threads; thread++) {
        uint64_t size = TLOG_WHOLE_LOG;
        if (!survey->file.finished) {
            struct tlog_log log;
            tlog_log_open(&log, raw, rank, thread, TLOG_WHOLE_LOG);
            if (survey->has_file && log.last_pair.ticks > survey->file.last_pair.ticks)
                survey->file.last_pair = log.last_pair;
            size = tlog_log_measure(&log);
            tlog_log_close(&log);
        }
        if (sizes)
            bytes_add(sizes, &size, sizeof size);
    }
    survey->last_ticks = survey->file.last_pair.ticks;
}

static uint64_t add_to_view(uint64_t view, const char *raw, const char *name)
{
    struct path path;
    tlog_raw_path(path.text, raw, name);
    return tlog_mix(view, 1 + (access(path.text, R_OK) == 0));
}

static uint64_t add_log_to_view(uint64_t view, const char *raw, uint32_t rank, uint32_t number)
{
    struct path name;
    view = add_to_view(view, raw,
                       path_format(&name, TLOG_LOG_STEM ".log", TLOG_LOG_STEM_OF(rank, number)));
    return add_to_view(view, raw,
                       path_format(&name, TLOG_LOG_STEM ".ring", TLOG_LOG_STEM_OF(rank, number)));
}

uint64_t survey_view(const char *raw, uint32_t rank, const struct survey *survey)
{
    struct path name;
    uint64_t view = add_to_view(0, raw, path_format(&name, "%u.rank", rank));
    for (uint32_t thread = 0; thread < survey->threads; thread++)
        view = add_log_to_view(add_log_to_view(view, raw, rank, thread), raw, rank,
                               TLOG_SAMPLE_LOG | thread);
    for (uint32_t other = 0; other < survey->other_threads; other++)
        view = add_log_to_view(view, raw, rank, TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD | other);
    return view;
}

/* Returns whether it found one. */
static bool find_last_time(const char *raw, uint32_t rank, uint32_t number, bool in_last_block,
                           struct survey *survey)
{
    struct tlog_log log;
    tlog_log_open(&log, raw, rank, number, TLOG_WHOLE_LOG);
    if (in_last_block)
        tlog_log_skip_blocks(&log, tlog_log_measure(&log) - 1);
    /* Not the largest time, which one damaged record would set. */
    uint64_t last = 0;
    for (const struct tlog_record *record; (record = tlog_log_next(&log));)
        if (tlog_record_has_time(record) || record->kind == TLOG_RECORD_SAMPLE)
            last = record->time;
    if (!log.problem.text[0] && last > survey->last_ticks)
        survey->last_ticks = last;
    tlog_log_close(&log);
    return last && !log.problem.text[0];
}

void survey_last_time(const char *raw, uint32_t rank, struct survey *survey)
{
    for (uint32_t thread = 0; thread < survey->threads; thread++) {
        const uint32_t logs[] = {thread, TLOG_SAMPLE_LOG | thread};
        for (size_t index = 0; index < 2; index++)
            if (!find_last_time(raw, rank, logs[index], true, survey))
                find_last_time(raw, rank, logs[index], false, survey);
    }
}

struct census {
    struct tlog_problem *problem;
    uint32_t found;
    uint32_t least; /* the highest rank found, plus 1 */
    uint32_t size;  /* the smallest job size that any file gives */
};

static void count_rank(const struct raw_file *raw_file, void *context)
{
    struct census *census = context;
    struct tlog_rank_file file;
    if (!raw_file->is_rank_file || raw_file->rank >= TLOG_MAX_RANKS ||
        !tlog_read_rank_file(raw_file->raw, raw_file->rank, &file, census->problem))
        return;
    census->found++;
    if (file.rank >= census->least)
        census->least = file.rank + 1;
    if (census->size == 0 || file.world_size < census->size)
        census->size = file.world_size;
}

uint32_t survey_world_size(const char *raw, struct tlog_problem *problem)
{
    struct census census = {.problem = problem};
    struct failure failure = {""};
    snprintf(problem->text, sizeof problem->text, "no rank left a file in " TLOG_RAW_FOLDER "/");
    for_each_raw_file(raw, count_rank, &census, &failure);
    if (failed(&failure)) {
        snprintf(problem->text, sizeof problem->text, "cannot read its raw logs%.200s",
                 strrchr(failure.text, ':'));
        return 0;
    }
    /* The two differ if the last ranks are missing, or if damage makes the files disagree. */
    uint32_t size = census.size > census.least ? census.size : census.least;
    if (size > census.found + MOST_MISSING_RANKS) {
        snprintf(problem->text, sizeof problem->text, "only %u of %u ranks left a file in %s/",
                 census.found, size, TLOG_RAW_FOLDER);
        return 0;
    }
    return size;
}

/* One process converts all ranks, one location at a time. */
#include "libtrace/convert/archive.h"
#include "libtrace/convert/meetings.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct conversion {
    struct path raw;
    struct path locations;
    struct survey *surveys;
    struct bytes sizes; /* of all threads of all ranks, in order */
    struct plan plan;
    struct failure failure;

    tlog_convert_progress *progress;
    void *context;
    double done;
    double total;
};

static bool advance(void *context, uint64_t bytes)
{
    struct conversion *conversion = context;
    conversion->done += (double)bytes;
    double fraction = conversion->done / (conversion->total + 1);
    return !conversion->progress ||
           conversion->progress(conversion->context, fraction < 1 ? fraction : 1);
}

static double size_on_disk(const char *raw, uint32_t rank, uint32_t threads)
{
    double size = 0;
    for (uint32_t thread = 0; thread < threads; thread++) {
        struct path path;
        struct stat status;
        if (stat(path_format(&path, "%s/%u-%u.log", raw, rank, thread), &status) == 0)
            size += (double)status.st_size;
    }
    return size;
}

static bool look_around(struct conversion *conversion, const char *folder)
{
    const char *raw = conversion->raw.text;
    struct tlog_problem problem;
    uint32_t ranks = survey_world_size(raw, &problem);
    if (!ranks)
        return fail(&conversion->failure, "%s: %s", folder, problem.text);
    struct survey *surveys = conversion->surveys = calloc(ranks, sizeof *surveys);
    if (!surveys)
        return fail_for_memory(&conversion->failure);

    /* This is quick, so a running job is cut at nearly one instant. */
    bool running = false;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        survey_rank(raw, rank, &surveys[rank], &conversion->sizes);
        running |= surveys[rank].liveness == RANK_ALIVE;
    }
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (!running && !surveys[rank].file.finished)
            survey_last_time(raw, rank, &surveys[rank]);
        if (!advance(conversion, 0))
            return fail(&conversion->failure, "the conversion was cancelled");
    }
    bool planned = !conversion->sizes.failed && plan_make(&conversion->plan, surveys, ranks, false);
    if (planned && sync_by_meetings(raw, &conversion->plan, surveys)) {
        plan_free(&conversion->plan);
        planned = plan_make(&conversion->plan, surveys, ranks, false);
    }
    if (!planned)
        return fail_for_memory(&conversion->failure);
    for (uint32_t rank = 0; conversion->progress && rank < ranks; rank++)
        conversion->total += size_on_disk(raw, rank, surveys[rank].threads);
    return true;
}

/* Returns the size of the rank's definition files. */
static size_t convert_and_merge(struct conversion *conversion, const struct rank_job *job,
                                struct definitions *definitions, struct bytes *reports)
{
    struct failure *failure = &conversion->failure;
    struct bytes packed = {0};
    struct bytes mapping = {0};
    convert_rank(job, reports, &packed, failure);
    struct cursor cursor = cursor_over(&packed);
    definitions_merge(definitions, &cursor, &mapping);
    if (mapping.failed)
        fail_for_memory(failure);
    size_t size = write_rank_mappings(job, &mapping, failure);
    bytes_free(&packed);
    bytes_free(&mapping);
    return size;
}

static void convert_ranks(struct conversion *conversion, struct staging *staging,
                          struct tlog_convert_result *result)
{
    struct symbols symbols = {0};
    struct definitions definitions = {0};
    struct bytes reports = {0};
    struct archive archive = {&conversion->plan, &definitions, &reports, 0};
    size_t threads = 0;
    for (uint32_t rank = 0; rank < conversion->plan.ranks && !failed(&conversion->failure);
         rank++) {
        const struct survey *survey = &conversion->surveys[rank];
        struct rank_job job = {
            .raw = conversion->raw.text,
            .locations = conversion->locations.text,
            .rank = rank,
            .survey = survey,
            .plan = &conversion->plan.of_rank[rank],
            .sizes = survey->threads ? (const uint64_t *)conversion->sizes.data + threads : NULL,
            .symbols = &symbols,
            .advance = advance,
            .context = conversion,
        };
        threads += survey->threads;
        size_t size = convert_and_merge(conversion, &job, &definitions, &reports);
        if (size > archive.largest_mapping)
            archive.largest_mapping = size;
    }
    if (!failed(&conversion->failure))
        archive_finish(&archive, staging, result, &conversion->failure);
    bytes_free(&reports);
    definitions_free(&definitions);
    symbols_free(&symbols);
}

static bool is_same_folder(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool tlog_convert_alone(const char *folder, const char *output, tlog_convert_progress *progress,
                        void *context, struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){0};
    struct conversion conversion = {.progress = progress, .context = context};
    struct failure *failure = &conversion.failure;
    path_format(&conversion.raw, "%s/" TLOG_RAW_FOLDER, folder);
    path_format(&conversion.locations, "%s/" STAGED_LOCATIONS, output);

    if (look_around(&conversion, folder) && conversion.plan.state == RUN_RUNNING &&
        is_same_folder(folder, output))
        fail(failure,
             "the job in %s is still running and will write its own archive there; "
             "a snapshot needs another folder",
             folder);
    if (!failed(failure)) {
        sigset_t signals = hold_file_size_signal();
        struct staging staging;
        if (staging_begin(&staging, output, failure))
            convert_ranks(&conversion, &staging, result);
        staging_end(&staging);
        release_file_size_signal(&signals);
    }
    plan_free(&conversion.plan);
    bytes_free(&conversion.sizes);
    free(conversion.surveys);
    return conclude(result, failure);
}

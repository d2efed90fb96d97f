/* One process converts all ranks, on all of its cores. */
#include "libtrace/convert/archive.h"
#include "libtrace/convert/checkpoint.h"
#include "libtrace/convert/collective_syncs.h"
#include "libtrace/convert/library_writer.h"
#include "libtrace/format/signature.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A converted rank's report and definitions, kept until all lower ranks are merged. */
struct converted_rank {
    size_t first_size; /* the index of its first thread in `sizes` */
    struct bytes report;
    struct bytes definitions;
    struct clock_offsets offsets;
    size_t mapping_size;
    bool is_done;
};

struct conversion {
    struct path raw;
    struct path locations;
    struct survey *surveys;
    struct bytes sizes; /* of all threads of all ranks, in order */
    struct plan plan;
    bool keeps_checkpoints;
    struct symbols symbols;
    struct converted_rank *ranks;

    pthread_mutex_t lock; /* guards the members below */
    struct failure failure;
    uint32_t next_rank;
    uint32_t merged_ranks;
    struct definitions definitions;
    struct bytes reports;

    tlog_convert_progress *progress;
    void *context;
    double done;
    double total;
};

/* Reports progress. Returns false if the conversion is cancelled. */
static bool advance(void *context, uint64_t bytes)
{
    struct conversion *conversion = context;
    pthread_mutex_lock(&conversion->lock);
    conversion->done += (double)bytes;
    double fraction = conversion->done / (conversion->total + 1);
    if (conversion->progress && !failed(&conversion->failure) &&
        !conversion->progress(conversion->context, fraction < 1 ? fraction : 1))
        fail(&conversion->failure, "the conversion was cancelled");
    bool goes_on = !failed(&conversion->failure);
    pthread_mutex_unlock(&conversion->lock);
    return goes_on;
}

struct workers {
    struct conversion *conversion;
    uint32_t ranks;
    void (*step)(struct conversion *conversion, uint32_t rank, struct failure *failure);
};

static void *work(void *argument)
{
    const struct workers *workers = argument;
    struct conversion *conversion = workers->conversion;
    for (struct failure failure = {""};;) {
        pthread_mutex_lock(&conversion->lock);
        if (failed(&failure))
            fail(&conversion->failure, "%s", failure.text);
        uint32_t rank = failed(&conversion->failure) ? workers->ranks : conversion->next_rank++;
        pthread_mutex_unlock(&conversion->lock);
        if (rank >= workers->ranks)
            return NULL;
        workers->step(conversion, rank, &failure);
    }
}

/* Calls `step` for each rank, on several threads, until one fails. */
static bool for_each_rank(struct workers workers)
{
    /* Few threads, as each holds files open and login nodes are shared. The stack's size is set,
     * since it counts as memory under `ulimit -d`. */
    enum { MOST_THREADS = 16, STACK_SIZE = 4 << 20 };
    cpu_set_t cores;
    int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MOST_THREADS;
    pthread_attr_t options;
    pthread_attr_init(&options);
    pthread_attr_setstacksize(&options, STACK_SIZE);
    pthread_t others[MOST_THREADS - 1];
    int count = 0;
    workers.conversion->next_rank = 0;
    while (count + 1 < wanted && count + 1 < MOST_THREADS && (uint32_t)count + 1 < workers.ranks &&
           pthread_create(&others[count], &options, work, &workers) == 0)
        count++;
    work(&workers);
    while (count > 0)
        pthread_join(others[--count], NULL);
    pthread_attr_destroy(&options);
    return !failed(&workers.conversion->failure);
}

static double size_on_disk(const char *raw, uint32_t rank, uint32_t threads)
{
    double size = 0;
    for (uint32_t thread = 0; thread < threads; thread++) {
        struct path name, path;
        struct stat status;
        tlog_raw_path(path.text, raw, path_format(&name, "%u-%u.log", rank, thread));
        if (stat(path.text, &status) == 0)
            size += (double)status.st_size;
    }
    return size;
}

static void find_end(struct conversion *conversion, uint32_t rank, struct failure *failure)
{
    (void)failure;
    if (!conversion->surveys[rank].file.finished && advance(conversion, 0))
        survey_last_time(conversion->raw.text, rank, &conversion->surveys[rank]);
}

static bool survey_and_plan(struct conversion *conversion, const char *folder)
{
    const char *raw = conversion->raw.text;
    struct tlog_problem problem;
    uint32_t ranks = survey_world_size(raw, &problem);
    if (!ranks)
        return fail(&conversion->failure, "%s: %s", folder, problem.text);
    struct survey *surveys = conversion->surveys = calloc(ranks, sizeof *surveys);
    if (!surveys)
        return fail_for_memory(&conversion->failure);

    /* This loop is quick, so all ranks of a running job are read up to nearly the same instant. */
    bool running = false;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        survey_rank(raw, rank, &surveys[rank], &conversion->sizes);
        running |= surveys[rank].liveness == TLOG_RANK_ALIVE;
    }
    if (!running && !for_each_rank((struct workers){conversion, ranks, find_end}))
        return false;
    bool planned = !conversion->sizes.failed && plan_make(&conversion->plan, surveys, ranks, false);
    if (planned && sync_by_collectives(raw, &conversion->plan, surveys)) {
        plan_free(&conversion->plan);
        planned = plan_make(&conversion->plan, surveys, ranks, false);
    }
    if (!planned)
        return fail_for_memory(&conversion->failure);
    for (uint32_t rank = 0; conversion->progress && rank < ranks; rank++)
        conversion->total += size_on_disk(raw, rank, surveys[rank].threads);
    return true;
}

static struct rank_job job_of(struct conversion *conversion, uint32_t rank)
{
    const struct survey *survey = &conversion->surveys[rank];
    const uint64_t *sizes = (const uint64_t *)conversion->sizes.data;
    return (struct rank_job){
        .raw = conversion->raw.text,
        .locations = conversion->locations.text,
        .rank = rank,
        .survey = survey,
        .plan = &conversion->plan.of_rank[rank],
        .sizes = survey->threads ? sizes + conversion->ranks[rank].first_size : NULL,
        .symbols = &conversion->symbols,
        .advance = advance,
        .context = conversion,
        .offsets = conversion->keeps_checkpoints && survey->has_file && survey->threads &&
                           !survey->file.may_summarize
                       ? &conversion->ranks[rank].offsets
                       : NULL,
    };
}

/* Leaves the rank's mapping in place of its definitions. */
static void merge(struct conversion *conversion, struct converted_rank *converted)
{
    struct bytes mapping = {0};
    struct cursor packed = cursor_over(&converted->definitions);
    definitions_merge(&conversion->definitions, &packed, &mapping);
    bytes_add(&conversion->reports, converted->report.data, converted->report.size);
    if (mapping.failed || conversion->reports.failed)
        fail_for_memory(&conversion->failure);
    bytes_free(&converted->report);
    bytes_free(&converted->definitions);
    converted->definitions = mapping;
}

/* Ranks are merged in their order, so that no id depends on which thread was faster. */
static void convert_and_merge(struct conversion *conversion, uint32_t rank, struct failure *failure)
{
    struct rank_job job = job_of(conversion, rank);
    struct converted_rank *ranks = conversion->ranks;
    convert_rank(&job, &ranks[rank].report, &ranks[rank].definitions, failure);

    pthread_mutex_lock(&conversion->lock);
    ranks[rank].is_done = !failed(failure);
    uint32_t first = conversion->merged_ranks;
    uint32_t end = first;
    while (end < conversion->plan.ranks && ranks[end].is_done && !failed(&conversion->failure))
        merge(conversion, &ranks[end++]);
    conversion->merged_ranks = end;
    pthread_mutex_unlock(&conversion->lock);

    for (uint32_t merged = first; merged < end; merged++) {
        job = job_of(conversion, merged);
        ranks[merged].mapping_size = write_rank_mappings(&job, &ranks[merged].definitions, failure);
        bytes_free(&ranks[merged].definitions);
    }
}

static void convert_ranks(struct conversion *conversion, struct staging *staging,
                          struct tlog_convert_result *result)
{
    uint32_t count = conversion->plan.ranks;
    struct converted_rank *ranks = conversion->ranks = calloc(count, sizeof *ranks);
    if (!ranks) {
        fail_for_memory(&conversion->failure);
        return;
    }
    for (uint32_t rank = 1; rank < count; rank++)
        ranks[rank].first_size = ranks[rank - 1].first_size + conversion->surveys[rank - 1].threads;
    for_each_rank((struct workers){conversion, count, convert_and_merge});

    struct archive archive = {&conversion->plan, &conversion->definitions, &conversion->reports, 0};
    for (uint32_t rank = 0; rank < count; rank++) {
        if (ranks[rank].mapping_size > archive.largest_mapping)
            archive.largest_mapping = ranks[rank].mapping_size;
        bytes_free(&ranks[rank].report);
        bytes_free(&ranks[rank].definitions);
    }
    if (!failed(&conversion->failure))
        archive_finish(&archive, staging, result, &conversion->failure);
    free(ranks);
    bytes_free(&conversion->reports);
    definitions_free(&conversion->definitions);
    symbols_free(&conversion->symbols);
}

static bool is_same_folder(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Ranks are marked as finished before they convert their logs, and the lock on their staging folder
 * may not be seen on this host. */
static bool job_is_converting(const struct conversion *conversion, const char *folder)
{
    struct path staging;
    if (access(path_format(&staging, "%s/" STAGING_FOLDER, folder), F_OK) != 0)
        return false;
    for (uint32_t rank = 0; rank < conversion->plan.ranks; rank++) {
        const struct tlog_rank_file *file = &conversion->surveys[rank].file;
        if (file->finished && tlog_liveness_of(conversion->raw.text, file) == TLOG_RANK_ALIVE)
            return true;
    }
    return false;
}

/* Records grow by about a half in OTF2, and each location has two files and a checkpoint. */
static uint64_t estimate_size(const struct conversion *conversion)
{
    enum { FILE_BLOCKS = 8192, CHECKPOINT = 3 * CHUNK_SIZE, RECORDS_PER_PACKED_BYTE = 6 };
    const uint64_t *sizes = (const uint64_t *)conversion->sizes.data;
    uint64_t total = 0;
    for (uint32_t rank = 0; rank < conversion->plan.ranks; rank++) {
        const struct survey *survey = &conversion->surveys[rank];
        for (uint32_t thread = 0; thread < survey->threads; thread++, sizes++) {
            uint64_t records = *sizes;
            if (records == TLOG_WHOLE_LOG)
                records = (uint64_t)size_on_disk(conversion->raw.text, rank, survey->threads) /
                          survey->threads * RECORDS_PER_PACKED_BYTE;
            total += records + records / 2 + FILE_BLOCKS + (records > CHUNK_SIZE ? CHECKPOINT : 0);
        }
    }
    return total;
}

/* Reuses the event files and checkpoints of the previous snapshot, if that was of the same run. If
 * we are killed from here on, the next snapshot just starts from scratch. */
static bool resume_staging(struct conversion *conversion, struct staging *staging,
                           const char *output)
{
    uint64_t run = 0;
    for (uint32_t rank = 0; rank < conversion->plan.ranks; rank++)
        run = tlog_mix(run, checkpoint_identity(&conversion->surveys[rank].file));
    struct path kept;
    struct path path;
    path_format(&kept, "%s/.earlier", output);
    remove_tree(kept.text);
    remove_tree(path_format(&path, "%s/" ANCHOR_FILE, output));
    remove_tree(path_format(&path, "%s/" ARCHIVE_NAME ".def", output));
    bool is_same_run =
        rmdir(path_format(&path, "%s/" ARCHIVE_NAME "/run-%" PRIx64, output, run)) == 0;
    path_format(&path, "%s/" ARCHIVE_NAME, output);
    if (!is_same_run || rename(path.text, kept.text) != 0)
        remove_tree(path.text);
    if (!staging_begin(staging, output, &conversion->failure))
        return false;
    rename(kept.text, conversion->locations.text);
    mkdir(path_format(&path, "%s/run-%" PRIx64, conversion->locations.text, run), 0777);
    return true;
}

bool tlog_convert_snapshot(const char *folder, const char *output,
                           const struct tlog_snapshot_options *options,
                           struct tlog_convert_result *result)
{
    *result = (struct tlog_convert_result){0};
    struct conversion conversion = {.keeps_checkpoints =
                                        options->is_kept && !needs_library_writer(),
                                    .progress = options->progress,
                                    .context = options->context};
    conversion.symbols.notes_lookups = conversion.keeps_checkpoints;
    struct failure *failure = &conversion.failure;
    path_format(&conversion.raw, "%s/" TLOG_RAW_FOLDER, folder);
    path_format(&conversion.locations, "%s/" STAGED_LOCATIONS, output);

    if (survey_and_plan(&conversion, folder) && is_same_folder(folder, output) &&
        (conversion.plan.state == RUN_RUNNING || job_is_converting(&conversion, folder)))
        fail(failure,
             "the job in %s is still running and will write its own archive there; "
             "a snapshot needs another folder",
             folder);
    if (!failed(failure) && options->has_room &&
        !options->has_room(options->context, estimate_size(&conversion)))
        fail(failure, "there is no room in %s", output);
    if (!failed(failure)) {
        sigset_t signals = hold_file_size_signal();
        struct staging staging;
        if (options->is_kept ? resume_staging(&conversion, &staging, output)
                             : staging_begin(&staging, output, failure))
            convert_ranks(&conversion, &staging, result);
        staging_end(&staging);
        release_file_size_signal(&signals);
    }
    plan_free(&conversion.plan);
    bytes_free(&conversion.sizes);
    free(conversion.surveys);
    return conclude(result, failure);
}

bool tlog_convert_alone(const char *folder, const char *output, tlog_convert_progress *progress,
                        void *context, struct tlog_convert_result *result)
{
    return tlog_convert_snapshot(
        folder, output, &(struct tlog_snapshot_options){.progress = progress, .context = context},
        result);
}

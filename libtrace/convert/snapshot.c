/* Converts a job's logs from outside it. The first process plans for all, or each would see a
 * running job at another instant. Then each converts a range of the ranks, on all of its cores. */
#include "libtrace/convert/archive.h"
#include "libtrace/convert/checkpoint.h"
#include "libtrace/convert/collective_syncs.h"
#include "libtrace/convert/library_writer.h"
#include "libtrace/convert/tree.h"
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
    struct bytes definitions; /* once it is merged, its mapping to the process's ids */
    struct clock_offsets offsets;
    size_t mapping_size;
    bool is_done;
};

struct conversion {
    struct path raw;
    struct path locations;
    struct tree tree;
    unsigned threads;
    /* This process's share of the ranks. The arrays below begin with its first rank. Process 0's
     * surveys, sizes and plan go on to the job's last rank. */
    uint32_t first_rank;
    uint32_t rank_count;
    struct survey *surveys;
    struct bytes sizes; /* of all threads, in order */
    struct plan plan;
    struct collectives *reference; /* while clocks are aligned by their collectives */
    bool has_new_syncs;
    struct bytes to_global; /* the mapping from this process's ids to the archive's */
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
    if (workers.conversion->threads)
        wanted = (int)workers.conversion->threads;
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

static void find_syncs(struct conversion *conversion, uint32_t rank, struct failure *failure)
{
    (void)failure;
    if (advance(conversion, 0) &&
        sync_by_collectives(conversion->raw.text, &conversion->plan, conversion->reference, rank,
                            &conversion->surveys[rank].file))
        __atomic_store_n(&conversion->has_new_syncs, true, __ATOMIC_RELAXED);
}

static void find_view(struct conversion *conversion, uint32_t rank, struct failure *failure)
{
    (void)failure;
    conversion->surveys[rank].view =
        survey_view(conversion->raw.text, rank, &conversion->surveys[rank]);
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
    if (planned && (conversion->reference = reference_collectives(raw, &conversion->plan)))
        for_each_rank((struct workers){conversion, ranks, find_syncs});
    free(conversion->reference);
    if (conversion->has_new_syncs) {
        plan_free(&conversion->plan);
        planned = plan_make(&conversion->plan, surveys, ranks, false);
    }
    if (planned && conversion->tree.ranks->size > 1)
        for_each_rank((struct workers){conversion, ranks, find_view});
    return planned ? !failed(&conversion->failure) : fail_for_memory(&conversion->failure);
}

static void send_shares(struct conversion *conversion)
{
    const struct tree *tree = &conversion->tree;
    const uint64_t ranks = failed(tree->failure) ? 0 : conversion->plan.ranks;
    const uint64_t processes = (uint64_t)tree->ranks->size;
    struct cursor sizes = cursor_over(&conversion->sizes);
    for (uint64_t process = 0; process < processes; process++) {
        uint32_t first = (uint32_t)(process * ranks / processes);
        uint32_t count = (uint32_t)((process + 1) * ranks / processes) - first;
        size_t threads = 0;
        for (uint32_t rank = first; rank < first + count; rank++)
            threads += conversion->surveys[rank].threads;
        const void *own_sizes = cursor_skip(&sizes, threads * sizeof(uint64_t));
        if (process == 0) {
            conversion->rank_count = count;
            continue;
        }
        struct bytes share = {0};
        bytes_add_u32(&share, first);
        bytes_add_u32(&share, count);
        if (count > 0) {
            bytes_add(&share, &conversion->surveys[first], count * sizeof(struct survey));
            bytes_add(&share, &conversion->plan.of_rank[first], count * sizeof(struct rank_plan));
            bytes_add(&share, own_sizes, threads * sizeof(uint64_t));
        }
        tree_send(tree, (int)process, &share);
        bytes_free(&share);
    }
}

static void receive_share(struct conversion *conversion)
{
    struct bytes share = tree_receive(&conversion->tree, 0);
    struct cursor cursor = cursor_over(&share);
    conversion->first_rank = cursor_u32(&cursor);
    uint32_t count = cursor_u32(&cursor);
    conversion->surveys = calloc(count + 1, sizeof(struct survey));
    conversion->plan.of_rank = calloc(count + 1, sizeof(struct rank_plan));
    if (conversion->surveys && conversion->plan.of_rank) {
        cursor_read(&cursor, conversion->surveys, count * sizeof(struct survey));
        cursor_read(&cursor, conversion->plan.of_rank, count * sizeof(struct rank_plan));
        bytes_add(&conversion->sizes, cursor.at, cursor.left);
    }
    if (conversion->surveys && conversion->plan.of_rank && !conversion->sizes.failed)
        conversion->rank_count = count;
    else
        fail_for_memory(&conversion->failure);
    bytes_free(&share);
}

/* The plan is for the files that process 0 can read. If another host has others, process 0 converts
 * all ranks, so that the result is that of one process. */
static void check_views(struct conversion *conversion)
{
    const bool is_first = conversion->tree.parent < 0;
    size_t differs = false;
    for (uint32_t rank = 0; !is_first && !differs && rank < conversion->rank_count; rank++) {
        const struct survey *survey = &conversion->surveys[rank];
        differs = survey->view !=
                  survey_view(conversion->raw.text, conversion->first_rank + rank, survey);
    }
    differs = tree_largest(&conversion->tree, differs);
    tree_broadcast(&conversion->tree, &differs, sizeof differs);
    if (differs && !failed(&conversion->failure))
        conversion->rank_count = is_first ? conversion->plan.ranks : 0;
}

/* `rank` counts from the process's first, here and below. */
static struct rank_job job_of(struct conversion *conversion, uint32_t rank)
{
    const struct survey *survey = &conversion->surveys[rank];
    const uint64_t *sizes = (const uint64_t *)conversion->sizes.data;
    return (struct rank_job){
        .raw = conversion->raw.text,
        .locations = conversion->locations.text,
        .rank = conversion->first_rank + rank,
        .survey = survey,
        .plan = &conversion->plan.of_rank[rank],
        .sizes = survey->threads ? sizes + conversion->ranks[rank].first_size : NULL,
        .symbols = &conversion->symbols,
        .advance = advance,
        .context = conversion,
        .offsets = conversion->keeps_checkpoints && survey->has_file && survey->threads &&
                           !conversion->plan.of_rank[rank].has_totals
                       ? &conversion->ranks[rank].offsets
                       : NULL,
    };
}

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

static void write_mappings(struct conversion *conversion, uint32_t rank, struct failure *failure)
{
    struct rank_job job = job_of(conversion, rank);
    struct converted_rank *converted = &conversion->ranks[rank];
    const struct bytes *to_global = conversion->tree.parent < 0 ? NULL : &conversion->to_global;
    converted->mapping_size =
        write_rank_mappings(&job, &converted->definitions, to_global, failure);
    bytes_free(&converted->definitions);
}

/* Ranks are merged in their order, so that no id depends on which thread was faster. */
static void convert_and_merge(struct conversion *conversion, uint32_t rank, struct failure *failure)
{
    struct rank_job job = job_of(conversion, rank);
    struct converted_rank *ranks = conversion->ranks;
    convert_rank(&job, &ranks[rank].report, &ranks[rank].definitions, failure);

    pthread_mutex_lock(&conversion->lock);
    ranks[rank].is_done = !failed(failure);
    uint32_t first = conversion->merged_ranks, end = first;
    while (end < conversion->rank_count && ranks[end].is_done && !failed(&conversion->failure))
        merge(conversion, &ranks[end++]);
    conversion->merged_ranks = end;
    pthread_mutex_unlock(&conversion->lock);

    /* Process 0's ids are the archive's, so it need not keep its mappings. */
    for (uint32_t merged = first; conversion->tree.parent < 0 && merged < end; merged++)
        write_mappings(conversion, merged, failure);
}

/* Every process calls it, whatever has failed. Returns the size of the largest mapping. */
static size_t convert_ranks(struct conversion *conversion)
{
    struct converted_rank *ranks = conversion->ranks =
        calloc(conversion->rank_count + 1, sizeof *ranks);
    uint32_t count = ranks ? conversion->rank_count : 0;
    if (!ranks)
        fail_for_memory(&conversion->failure);
    for (uint32_t rank = 0; rank < count; rank++) {
        uint32_t threads = conversion->surveys[rank].threads;
        ranks[rank + 1].first_size = ranks[rank].first_size + threads;
        if (conversion->progress)
            conversion->total +=
                size_on_disk(conversion->raw.text, conversion->first_rank + rank, threads);
    }
    for_each_rank((struct workers){conversion, count, convert_and_merge});
    tree_gather(&conversion->tree, &conversion->reports);
    tree_merge_definitions(&conversion->tree, &conversion->definitions, &conversion->to_global);
    if (conversion->tree.parent >= 0)
        for_each_rank((struct workers){conversion, count, write_mappings});

    size_t largest = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        largest = ranks[rank].mapping_size > largest ? ranks[rank].mapping_size : largest;
        bytes_free(&ranks[rank].report);
        bytes_free(&ranks[rank].definitions);
    }
    free(ranks);
    bytes_free(&conversion->to_global);
    symbols_free(&conversion->symbols);
    return tree_largest(&conversion->tree, largest);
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
static void resume_staging(struct conversion *conversion, struct staging *staging,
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
        return;
    rename(kept.text, conversion->locations.text);
    mkdir(path_format(&path, "%s/run-%" PRIx64, conversion->locations.text, run), 0777);
}

/* On process 0. */
static void prepare(struct conversion *conversion, const char *folder, const char *output,
                    const struct tlog_snapshot_options *options, struct staging *staging)
{
    struct failure *failure = &conversion->failure;
    if (!survey_and_plan(conversion, folder))
        return;
    if (is_same_folder(folder, output) &&
        (conversion->plan.state == RUN_RUNNING || job_is_converting(conversion, folder)))
        fail(failure,
             "the job in %s is still running and will write its own archive there; "
             "a snapshot needs another folder",
             folder);
    else if (options->has_room && !options->has_room(options->context, estimate_size(conversion)))
        fail(failure, "there is no room in %s", output);
    else if (options->is_kept)
        resume_staging(conversion, staging, output);
    else
        staging_begin(staging, output, failure);
}

bool tlog_convert_snapshot(const char *folder, const char *output,
                           const struct tlog_snapshot_options *options,
                           struct tlog_convert_result *result)
{
    static const struct tlog_ranks alone = {.size = 1};
    *result = (struct tlog_convert_result){0};
    struct conversion conversion = {.threads = options->threads,
                                    .keeps_checkpoints =
                                        options->is_kept && !needs_library_writer(),
                                    .progress = options->progress,
                                    .context = options->context};
    conversion.symbols.notes_lookups = conversion.keeps_checkpoints;
    struct failure *failure = &conversion.failure;
    conversion.tree = tree_of(options->processes ? options->processes : &alone, failure);
    path_format(&conversion.raw, "%s/" TLOG_RAW_FOLDER, folder);
    path_format(&conversion.locations, "%s/" STAGED_LOCATIONS, output);

    sigset_t signals = hold_file_size_signal();
    struct staging staging = {.lock = -1};
    const bool is_first = conversion.tree.parent < 0;
    if (is_first) {
        prepare(&conversion, folder, output, options, &staging);
        send_shares(&conversion);
    } else {
        receive_share(&conversion);
    }
    check_views(&conversion);
    struct archive archive = {&conversion.plan, &conversion.definitions, &conversion.reports,
                              convert_ranks(&conversion)};
    if (is_first && !failed(failure))
        archive_finish(&archive, &staging, result, failure);
    staging_end(&staging);
    release_file_size_signal(&signals);

    bytes_free(&conversion.reports);
    definitions_free(&conversion.definitions);
    plan_free(&conversion.plan);
    bytes_free(&conversion.sizes);
    free(conversion.surveys);
    return tree_conclude(&conversion.tree, result);
}

bool tlog_convert_alone(const char *folder, const char *output, tlog_convert_progress *progress,
                        void *context, struct tlog_convert_result *result)
{
    return tlog_convert_snapshot(
        folder, output, &(struct tlog_snapshot_options){.progress = progress, .context = context},
        result);
}

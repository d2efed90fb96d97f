#include "libtrace/convert/totals.h"

#include "libtrace/convert/location.h"
#include "libtrace/convert/python.h"
#include "libtrace/format/raw_file.h"
#include "libtrace/format/signature.h"
#include "libtrace/format/summary/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Names the stacks of one fold, in the order of their nodes. */
struct naming {
    const struct tlog_fold *fold;
    struct sites sites;
    uint32_t modules; /* that are defined */
};

static struct cursor payload_of(const struct tlog_record *record)
{
    return (struct cursor){(const unsigned char *)(record + 1), record->arg, false};
}

static struct naming naming_of(struct process *process, const struct tlog_fold *fold)
{
    struct naming naming = {
        fold, {.symbols = process->job->symbols, .definitions = &process->definitions}, 0};
    for (size_t at = 1; at < fold->head.texts; at += tlog_record_length(&fold->texts[at]))
        if (fold->texts[at].kind == TLOG_RECORD_PYTHON_FRAME)
            python_define_frame(&naming.sites, payload_of(&fold->texts[at]));
    return naming;
}

/* A later module may lie where that of the node did. */
static void define_modules_for(struct naming *naming, uint32_t node)
{
    const struct tlog_fold *fold = naming->fold;
    while (naming->modules < fold->head.modules &&
           fold->modules[naming->modules].first_node <= node)
        sites_define_module(&naming->sites,
                            payload_of(&fold->texts[fold->modules[naming->modules++].text]));
}

static void end_naming(struct process *process, struct naming *naming)
{
    if (naming->sites.failed)
        fail_for_memory(process->failure);
    sites_free(&naming->sites);
}

static struct site site_of(struct naming *naming, uint16_t node)
{
    define_modules_for(naming, node);
    if (!node || naming->fold->nodes[node].flags & TLOG_NODE_IS_SITE)
        return sites_resolve(&naming->sites, naming->fold->nodes[node].address);
    uint64_t words[1 + TLOG_MAX_CALL_PATH] = {TLOG_SITE_IS_PATH | node};
    unsigned flags = 0;
    uint32_t count = tlog_fold_stack(naming->fold, node, words + 1, &flags);
    sites_define_path(&naming->sites,
                      (struct cursor){(unsigned char *)words, (1 + count) * sizeof *words, false},
                      flags & TLOG_FRAME_CUT_SHORT);
    return sites_resolve(&naming->sites, words[0]);
}

/* NO_ID for a row that the archive has no region for. */
static uint32_t region_of(struct process *process, const struct tlog_fold *fold,
                          const struct tlog_fold_row *row, uint32_t site)
{
    if (row->kind == TLOG_ROW_CALL && fold->functions[row->name]) {
        const struct tlog_record *text = &fold->texts[fold->functions[row->name]];
        return define_mpi_function(&process->definitions, (const char *)(text + 1), text->flags);
    }
    if (row->kind == TLOG_ROW_NAMED)
        return define_user_region(process, row->name ? (const char *)&fold->texts[row->name + 1]
                                                     : TLOG_OTHER_REGIONS);
    if (row->kind == TLOG_ROW_CLASSIC && row->name < CLASSIC_EVENTS)
        return define_classic_interval(process, row->name);
    if (row->kind == TLOG_ROW_CONSTRUCT &&
        (row->name == TLOG_CONSTRUCT_TEAM || row->name == TLOG_CONSTRUCT_TASK))
        return define_construct(&process->definitions, (uint8_t)row->name, site);
    return NO_ID;
}

static uint64_t length_of(const struct process *process, uint64_t ticks)
{
    double length = (double)ticks * process->job->plan->clock.rate;
    return length < LATEST_TIME ? (uint64_t)(length + 0.5) : 0;
}

static int64_t moment_of(const struct process *process, uint64_t ticks)
{
    double time = clock_time(&process->job->plan->clock, ticks);
    return !ticks ? -1 : time > 0 && time < LATEST_TIME ? (int64_t)(time + 0.5) : 0;
}

static int compare_nodes(const void *first, const void *second)
{
    const struct tlog_fold_row *a = first, *b = second;
    if (a->node != b->node)
        return a->node - b->node;
    return a->kind != b->kind ? a->kind - b->kind : a->name - b->name;
}

/* This sorts the fold's rows, so nothing can be added to it afterwards. */
static uint32_t add_rows(struct process *process, struct tlog_fold *fold, struct bytes *lists)
{
    struct naming naming = naming_of(process, fold);
    qsort(fold->rows + 1, fold->head.rows - 1, sizeof *fold->rows, compare_nodes);
    uint32_t count = 0;
    for (const struct tlog_fold_row *row = fold->rows + 1; row < fold->rows + fold->head.rows;
         row++) {
        if (row->count == 0)
            continue;
        struct site site = site_of(&naming, row->node);
        struct tlog_row_totals totals = {region_of(process, fold, row, site.place),
                                         site.place,
                                         site.call_path,
                                         row->kind == TLOG_ROW_CONSTRUCT ? row->name : 0,
                                         row->count,
                                         row->failed_polls,
                                         row->bytes,
                                         length_of(process, row->time),
                                         length_of(process, row->longest),
                                         length_of(process, row->computing),
                                         length_of(process, row->elapsed)};
        if (totals.region == NO_ID)
            continue;
        bytes_add(lists, &totals, sizeof totals);
        count++;
    }
    end_naming(process, &naming);
    return count;
}

/* The instructions of one line share a context. */
static uint32_t add_stacks(struct process *process, const struct tlog_fold *fold,
                           struct bytes *lists)
{
    struct naming naming = naming_of(process, fold);
    struct table contexts = {0};
    const size_t first = lists->size;
    for (uint16_t node = 0; node < fold->head.nodes && !lists->failed; node++) {
        const struct tlog_fold_weight *weight = &fold->weights[node];
        if (weight->periods == 0)
            continue;
        define_modules_for(&naming, node);
        uint64_t addresses[TLOG_MAX_CALL_PATH];
        unsigned flags = 0;
        uint32_t count = tlog_fold_stack(fold, node, addresses, &flags);
        uint32_t context = sites_context(&naming.sites, addresses, count,
                                         (flags & TLOG_FRAME_INTERRUPTED ? STACK_INTERRUPTED : 0) |
                                             (flags & TLOG_FRAME_CUT_SHORT ? STACK_CUT_SHORT : 0));
        uint32_t known = contexts.count, index = table_add(&contexts, &context, sizeof context);
        if (index == known)
            bytes_add(lists, &(struct tlog_stack_totals){.context = context},
                      sizeof(struct tlog_stack_totals));
        if ((lists->failed |= index == NO_ID))
            break;
        struct tlog_stack_totals *stack = (struct tlog_stack_totals *)(lists->data + first) + index;
        stack->time += weight->periods * process->job->survey->file.sample_period_ns;
        stack->samples += weight->samples;
    }
    uint32_t count = contexts.count;
    table_free(&contexts);
    end_naming(process, &naming);
    return count;
}

static uint32_t add_marks(const struct process *process, const struct tlog_fold *fold,
                          struct bytes *lists)
{
    const struct tlog_fold_head *head = &fold->head;
    for (uint32_t index = 0; index < head->marks; index++) {
        struct tlog_mark_totals mark = {
            .time = moment_of(process, head->first + (index + 1) * head->mark_step)};
        for (int state = 0; state < TLOG_STATES; state++)
            mark.spent[state] = length_of(process, fold->marks[index][state]);
        bytes_add(lists, &mark, sizeof mark);
    }
    return head->marks;
}

static uint32_t add_pairs(const struct tlog_fold *fold, struct bytes *lists)
{
    uint32_t count = 0;
    for (const struct tlog_pair_totals *pair = fold->pairs; pair < fold->pairs + TLOG_FOLD_PAIRS;
         pair++) {
        if (pair->traffic.messages > 0) {
            bytes_add(lists, pair, sizeof *pair);
            count++;
        }
    }
    return count;
}

/* An empty fold if there is no such log. The translation has warned of any damage. */
static struct tlog_log_totals fold_log(const struct process *process, uint32_t number,
                                       uint64_t limit)
{
    const struct rank_job *job = process->job;
    struct tlog_log log;
    tlog_log_open(&log, job->raw, job->rank, number, limit);
    struct tlog_log_totals totals = tlog_log_fold(
        &log, tlog_fold_clock_of(&job->survey->file.costs, 1000 / job->plan->clock.rate));
    totals.is_closed |= log.problem.text[0] || job->survey->file.stop_reason != TLOG_STOP_NONE;
    tlog_log_close(&log);
    return totals;
}

/* Open calls and regions last until the trace's end, unless the log ended earlier. */
static void finish_fold(const struct process *process, uint32_t thread,
                        const struct tlog_log_totals *calls, const struct tlog_fold *samples)
{
    const struct rank_plan *plan = process->job->plan;
    const struct tlog_fold_head *head = &calls->fold->head;
    uint64_t end = plan->clock.ticks +
                   (uint64_t)(int64_t)(((double)plan->end - plan->clock.time) / plan->clock.rate);
    bool is_open = head->call_row || head->depth;
    bool goes_on = !calls->is_closed && !head->finalized && !head->is_worker;
    uint64_t last_seen = thread == 0 ? process->job->survey->file.last_pair.ticks : 0;
    if (goes_on && !is_open && !(plan->state == RUN_RUNNING && thread == 0))
        end = samples->head.now > last_seen ? samples->head.now : last_seen;
    tlog_fold_finish(calls->fold, calls->is_closed ? 0 : end, goes_on);
}

static void describe_thread(const struct process *process, const struct tlog_fold_head *calls,
                            const struct tlog_fold_head *samples, struct tlog_thread_totals *totals)
{
    totals->first = moment_of(process, calls->first);
    totals->last = moment_of(process, calls->first ? calls->now : 0);
    totals->initialized = moment_of(process, calls->initialized);
    totals->finalized = moment_of(process, calls->finalized);
    for (int state = 0; state < TLOG_STATES; state++)
        totals->spent[state] = length_of(process, calls->spent[state]);
    memcpy(totals->bytes, calls->bytes, sizeof totals->bytes);
    memcpy(totals->sizes, calls->sizes, sizeof totals->sizes);
    memcpy(totals->preempted, samples->preempted_ns, sizeof totals->preempted);
    memcpy(totals->blocked, samples->blocked_ns, sizeof totals->blocked);
    totals->flags = calls->flags | samples->flags;
}

static void count_calls(const struct process *process, const struct tlog_fold *fold,
                        struct call_counts *counts)
{
    for (const struct tlog_fold_row *row = fold->rows; row < fold->rows + fold->head.rows; row++) {
        counts->calls += row->kind == TLOG_ROW_CALL ? row->count : 0;
        counts->first += row->kind == TLOG_ROW_CALL && row->count > 0;
    }
    counts->slow += fold->head.slow_calls;
    counts->requests += fold->head.requests;
    counts->own_work += (double)length_of(process, fold->head.spent[TLOG_IN_TRACER]);
}

static void widen_gap(const struct process *process, const struct tlog_log_totals *log,
                      struct tlog_thread_totals *totals)
{
    if (log->gap_begin == log->gap_end)
        return;
    int64_t begin = moment_of(process, log->gap_begin), end = moment_of(process, log->gap_end);
    if (totals->gap_begin == totals->gap_end || begin < totals->gap_begin)
        totals->gap_begin = begin;
    if (end > totals->gap_end)
        totals->gap_end = end;
}

/* Returns whether its calls have a gap. */
static bool add_thread(struct process *process, uint32_t thread, struct bytes *file,
                       struct call_counts *counts)
{
    const struct rank_job *job = process->job;
    bool has_calls = thread < job->survey->threads;
    struct tlog_log_totals calls = {0};
    if (has_calls)
        calls = fold_log(process, thread, job->sizes ? job->sizes[thread] : TLOG_WHOLE_LOG);
    uint32_t number = has_calls ? thread : TLOG_OTHER_THREAD | (thread - job->survey->threads);
    struct tlog_log_totals samples = fold_log(process, TLOG_SAMPLE_LOG | number, TLOG_WHOLE_LOG);
    bool is_lost = (has_calls && !calls.fold) || !samples.fold;
    calls.fold = calls.fold ? calls.fold : tlog_fold_new();
    samples.fold = samples.fold ? samples.fold : tlog_fold_new();

    struct tlog_thread_totals totals = {0};
    struct bytes lists = {.failed = !calls.fold || !samples.fold};
    if (!lists.failed) {
        finish_fold(process, thread, &calls, samples.fold);
        describe_thread(process, &calls.fold->head, &samples.fold->head, &totals);
        totals.flags |= is_lost ? TLOG_LOST_TOTALS : 0;
        widen_gap(process, &calls, &totals);
        widen_gap(process, &samples, &totals);
        count_calls(process, calls.fold, counts);
        totals.marks = add_marks(process, calls.fold, &lists);
        totals.rows = add_rows(process, calls.fold, &lists);
        totals.stacks = add_stacks(process, samples.fold, &lists);
        totals.pairs = add_pairs(calls.fold, &lists);
    }
    bytes_add(file, &totals, sizeof totals);
    bytes_add(file, lists.data, lists.size);
    file->failed |= lists.failed;
    bytes_free(&lists);
    free(calls.fold);
    free(samples.fold);
    return calls.gap_begin != calls.gap_end;
}

static const char *path_of(const struct rank_job *job, struct path *path)
{
    return path_format(path, "%s/%u" TLOG_TOTALS_ENDING, job->locations, job->rank);
}

static void save(const struct rank_job *job, struct bytes *file, struct failure *failure)
{
    if (file->failed) {
        fail_for_memory(failure);
        return;
    }
    struct tlog_totals_header *header = (struct tlog_totals_header *)file->data;
    header->size = file->size - sizeof *header;
    header->checksum = tlog_mix_bytes(job->rank, header + 1, header->size);
    struct path path;
    int descriptor = open(path_of(job, &path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0 || !write_all(descriptor, file->data, file->size))
        fail_to(failure, "write", path.text);
    if (descriptor >= 0 && close(descriptor) != 0)
        fail_to(failure, "write", path.text);
}

static bool has_totals(const struct rank_job *job)
{
    return job->plan->has_totals && job->survey->threads;
}

void write_totals(struct process *process)
{
    const struct rank_job *job = process->job;
    if (!has_totals(job) || failed(process->failure))
        return;
    struct tlog_totals_header header = {.version = TLOG_TOTALS_VERSION,
                                        .threads =
                                            job->survey->threads + job->survey->other_threads};
    memcpy(header.magic, TLOG_TOTALS_MAGIC, sizeof header.magic);
    struct bytes file = {0};
    bytes_add(&file, &header, sizeof header);
    struct call_counts counts = {0};
    bool has_gap = false;
    for (uint32_t thread = 0; thread < header.threads; thread++)
        has_gap |= add_thread(process, thread, &file, &counts);
    if (has_gap)
        process->counts = counts;
    save(job, &file, process->failure);
    bytes_free(&file);
}

void list_addresses_of_totals(const struct rank_job *job, uint32_t number)
{
    if (!has_totals(job))
        return;
    struct tlog_fold *fold = fold_log(&(struct process){.job = job}, number, TLOG_WHOLE_LOG).fold;
    struct naming naming = {fold, {.symbols = job->symbols}, 0};
    for (uint32_t node = 1; fold && node < fold->head.nodes; node++) {
        define_modules_for(&naming, node);
        bool is_interrupted = fold->nodes[node].flags & TLOG_FRAME_INTERRUPTED;
        sites_add_address(&naming.sites, fold->nodes[node].address + is_interrupted);
    }
    sites_free(&naming.sites);
    free(fold);
}

static void map_id(const struct cursor *ids, uint32_t *id)
{
    if (*id < ids->left / sizeof *id)
        memcpy(id, ids->at + *id * sizeof *id, sizeof *id);
}

static void map_ids(struct cursor file, const struct bytes *mapping)
{
    struct cursor ids[DEFINITION_KINDS], kinds = cursor_over(mapping);
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        size_t size = cursor_u32(&kinds) * sizeof(uint32_t);
        const unsigned char *first = cursor_skip(&kinds, size);
        ids[kind] = (struct cursor){first, first ? size : 0, false};
    }
    cursor_skip(&file, sizeof(struct tlog_totals_header));
    for (struct tlog_thread_totals thread; cursor_read(&file, &thread, sizeof thread);) {
        cursor_skip(&file, thread.marks * sizeof(struct tlog_mark_totals));
        struct tlog_row_totals *rows = (void *)cursor_skip(&file, thread.rows * sizeof *rows);
        for (uint32_t index = 0; rows && index < thread.rows; index++) {
            map_id(&ids[DEFINE_REGION], &rows[index].region);
            map_id(&ids[DEFINE_SITE], &rows[index].site);
            map_id(&ids[DEFINE_STRING], &rows[index].call_path);
        }
        struct tlog_stack_totals *stacks =
            (void *)cursor_skip(&file, thread.stacks * sizeof *stacks);
        for (uint32_t index = 0; stacks && index < thread.stacks; index++)
            map_id(&ids[DEFINE_CONTEXT], &stacks[index].context);
        cursor_skip(&file, thread.pairs * sizeof(struct tlog_pair_totals));
    }
}

void map_totals(const struct rank_job *job, const struct bytes *mapping, struct failure *failure)
{
    if (!has_totals(job) || failed(failure))
        return;
    struct path path;
    struct stat status;
    struct bytes file = {0};
    int descriptor = open(path_of(job, &path), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        (size_t)status.st_size < sizeof(struct tlog_totals_header) ||
        !bytes_extend(&file, (size_t)status.st_size) ||
        tlog_read_at(descriptor, file.data, file.size, 0) != file.size) {
        fail_to(failure, "read", path.text);
    } else {
        map_ids(cursor_over(&file), mapping);
        save(job, &file, failure);
    }
    if (descriptor >= 0)
        close(descriptor);
    bytes_free(&file);
}

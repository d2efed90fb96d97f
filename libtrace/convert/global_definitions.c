/* Writes traces.def, each definition after those that it refers to. */
#include "libtrace/convert/archive.h"
#include "libtrace/convert/attributes.h"
#include "libtrace/convert/no_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOCATIONS_GROUP = 0, MACHINE_NODE = 0, MPI_IO = 0 };

struct output {
    OTF2_GlobalDefWriter *writer;
    const struct archive *archive;
    struct table *tables;
    uint32_t strings; /* how many have been written */
    bool failed;
};

static OTF2_StringRef string(struct output *output, const char *text)
{
    uint32_t id = define_string(output->archive->definitions, text);
    const struct table *strings = &output->tables[DEFINE_STRING];
    for (; output->strings < strings->count; output->strings++)
        OTF2_GlobalDefWriter_WriteString(output->writer, output->strings,
                                         strings->entries[output->strings].key);
    return id;
}

static void write_fixed(struct output *output)
{
    OTF2_GlobalDefWriter_WriteParadigm(output->writer, OTF2_PARADIGM_MPI, string(output, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    for (uint32_t id = 0; id < ATTRIBUTE_COUNT; id++) {
        OTF2_StringRef name = string(output, attributes[id].name);
        OTF2_GlobalDefWriter_WriteAttribute(output->writer, id, name,
                                            string(output, attributes[id].description),
                                            attributes[id].type);
    }
    for (uint32_t id = 0; id < PARAMETER_COUNT; id++)
        OTF2_GlobalDefWriter_WriteParameter(output->writer, id, string(output, parameters[id].name),
                                            parameters[id].type);
}

static void write_sampling(struct output *output)
{
    enum { NANO = -9 };
    OTF2_MetricMemberRef ids[CORE_MEMBERS];
    OTF2_StringRef unit = string(output, "s");
    for (uint32_t id = 0; id < CORE_MEMBERS; id++) {
        ids[id] = id;
        OTF2_StringRef name = string(output, core_members[id].name);
        OTF2_GlobalDefWriter_WriteMetricMember(output->writer, id, name,
                                               string(output, core_members[id].description),
                                               OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_LAST,
                                               OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, NANO, unit);
    }
    OTF2_GlobalDefWriter_WriteMetricClass(output->writer, CORE_METRIC, CORE_MEMBERS, ids,
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    uint64_t period = output->archive->plan->of_rank[0].sample_period_ns;
    if (period)
        OTF2_GlobalDefWriter_WriteInterruptGenerator(
            output->writer, SAMPLE_TIMER, string(output, "thread CPU time"),
            OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, NANO, period);
}

static void write_text(struct output *output, uint32_t rank, const char *name, const char *text)
{
    OTF2_AttributeValue value = {.stringRef = string(output, text)};
    OTF2_GlobalDefWriter_WriteLocationGroupProperty(output->writer, rank, string(output, name),
                                                    OTF2_TYPE_STRING, value);
}

static bool has_core(const struct tlog_rank_file *file, unsigned core)
{
    return core < TLOG_BINDING_CORES && file->binding[core / 64] >> core % 64 & 1;
}

/* As in "0-3,8". */
static void write_binding(struct output *output, uint32_t rank, const struct tlog_rank_file *file)
{
    char list[TLOG_BINDING_CORES * sizeof "1023,"];
    char *end = list;
    for (unsigned core = 0; core < TLOG_BINDING_CORES; core++) {
        bool continues = has_core(file, core - 1);
        if (has_core(file, core) && !(continues && has_core(file, core + 1)))
            end += sprintf(end, "%c%u", continues ? '-' : ',', core);
    }
    if (end > list)
        write_text(output, rank, PROPERTY_BINDING, list + 1);
}

static void explain_missing_samples(struct output *output, uint32_t rank, uint32_t gap)
{
    static const char *const reasons[] = {
        [TLOG_SAMPLES_OFF] = "TLOG_SAMPLE is off",
        [TLOG_SAMPLES_OLD_KERNEL] = ("this kernel's timers could interrupt the program's system "
                                     "calls (it lacks CONFIG_POSIX_CPU_TIMERS_TASK_WORK)"),
        [TLOG_SAMPLES_REFUSED] = "the system refused a timer or a thread (see ulimit -i and -u)",
        [TLOG_SAMPLES_NO_SIGNAL] = "the C library has no signal that is hidden from the program",
        [TLOG_SAMPLES_CHECKER] = "the program runs under ThreadSanitizer or Valgrind",
        [TLOG_SAMPLES_OTHER_CLOCK] = "a library has replaced the monotonic clock"};
    if (gap != TLOG_SAMPLES_TAKEN && gap < sizeof reasons / sizeof *reasons)
        write_text(output, rank, PROPERTY_NO_SAMPLES, reasons[gap]);
}

static void write_number(struct output *output, uint32_t rank, const char *name, uint64_t value)
{
    OTF2_GlobalDefWriter_WriteLocationGroupProperty(output->writer, rank, string(output, name),
                                                    OTF2_TYPE_UINT64,
                                                    (OTF2_AttributeValue){.uint64 = value});
}

static void write_bound(struct output *output, uint32_t rank, const char *name, double error)
{
    if (error >= 0 && error < LATEST_TIME)
        write_number(output, rank, name, error > 0 ? (uint64_t)error + 1 : 0);
}

static void write_clock(struct output *output, uint32_t rank, const struct clock_map *clock)
{
    write_bound(output, rank, PROPERTY_CLOCK_ERROR, clock->error);
    if (clock->error == 0 || clock->doubt == CLOCK_BORROWED)
        return;
    if (clock->owner == rank)
        write_bound(output, rank, PROPERTY_CLOCK_START_ERROR, clock->start_error);
    else
        write_number(output, rank, PROPERTY_CLOCK, clock->owner);
}

/* A rank that sleeps outside MPI until it is killed leaves no event or sample of that time. */
static void write_last_seen(struct output *output, uint32_t rank)
{
    const struct plan *plan = output->archive->plan;
    const struct tlog_rank_file *file = &plan->surveys[rank].file;
    double time = clock_time(&plan->of_rank[rank].clock, file->last_pair.ticks);
    if (!file->finished && file->stop_reason == TLOG_STOP_NONE && time > 0 &&
        time < (double)plan->of_rank[rank].end + 1)
        write_number(output, rank, PROPERTY_LAST_SEEN, (uint64_t)time);
}

static void write_description(struct output *output, uint32_t rank, struct cursor pairs)
{
    if (pairs.left > 0)
        write_number(output, rank, PROPERTY_COMMAND_RANKS,
                     output->archive->plan->of_rank[rank].ranks_with_command);
    while (pairs.left > 0 && !pairs.failed) {
        struct path name;
        path_format(&name, PROPERTY_PREFIX "%s", cursor_text(&pairs));
        write_text(output, rank, name.text, cursor_text(&pairs));
    }
}

static void write_properties(struct output *output, uint32_t rank, struct report_view *report)
{
    const struct survey *survey = &output->archive->plan->surveys[rank];
    write_clock(output, rank, &output->archive->plan->of_rank[rank].clock);
    if (survey->has_file) {
        write_number(output, rank, PROPERTY_CORES, survey->file.cores);
        write_number(output, rank, PROPERTY_HOST_CORES, survey->file.host_cores);
        write_number(output, rank, PROPERTY_PROGRESS_THREAD, survey->file.progress_thread);
        if (survey->file.openmp_gap != TLOG_GAP_NONE)
            write_number(output, rank, PROPERTY_LACKS_THREADS, 1);
        if (survey->file.peak_memory)
            write_number(output, rank, PROPERTY_PEAK_MEMORY, survey->file.peak_memory);
        /* With a part of its logs missing, it may have been in a call all that time. */
        if (!report->head.incomplete && !report->head.left_out)
            write_last_seen(output, rank);
        write_binding(output, rank, &survey->file);
        explain_missing_samples(output, rank, survey->file.sample_gap);
    }
    write_description(output, rank, report->description);
    if (survey->file.is_call_path_set)
        write_number(output, rank, PROPERTY_CALL_PATH_SET, 1);
    if (report->head.overhead) {
        write_number(output, rank, PROPERTY_OVERHEAD, report->head.overhead);
        write_number(output, rank, PROPERTY_CALLS, report->head.counts.calls);
        write_number(output, rank, PROPERTY_FIRST_CALLS, report->head.counts.first);
        write_number(output, rank, PROPERTY_SLOW_CALLS, report->head.counts.slow);
    }
    for (uint32_t index = 0; index < report->head.warnings; index++)
        write_text(output, rank, PROPERTY_WARNING, cursor_text(&report->warnings));
}

static OTF2_SystemTreeNodeRef host_node(struct output *output, struct table *hosts, uint32_t rank)
{
    const char *host = output->archive->plan->surveys[rank].file.host;
    OTF2_StringRef name = string(output, *host ? host : "unknown host");
    uint32_t known = hosts->count;
    uint32_t id = table_add(hosts, &name, sizeof name);
    if (id == known) {
        OTF2_GlobalDefWriter_WriteSystemTreeNode(output->writer, id + 1, name,
                                                 string(output, "node"), MACHINE_NODE);
        OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(output->writer, id + 1,
                                                       OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
    return id + 1;
}

static void write_locations(struct output *output)
{
    OTF2_StringRef machine = string(output, "machine");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(output->writer, MACHINE_NODE, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    struct table hosts = {0};
    struct cursor reports = cursor_over(output->archive->reports);
    for (uint32_t rank = 0; rank < output->archive->plan->ranks; rank++) {
        struct report_view report = next_report(&reports);
        struct path name;
        OTF2_SystemTreeNodeRef node = host_node(output, &hosts, rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(
            output->writer, rank, string(output, path_format(&name, "MPI Rank %u", rank)),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, node, OTF2_UNDEFINED_LOCATION_GROUP);
        for (uint32_t thread = 0; thread == 0 || thread < report.head.threads; thread++) {
            uint64_t count = 0;
            if (report.head.threads)
                cursor_read(&report.counts, &count, sizeof count);
            const char *title = thread ? path_format(&name, "Thread %u", thread) : "Master thread";
            OTF2_GlobalDefWriter_WriteLocation(output->writer, location_id(rank, thread),
                                               string(output, title), OTF2_LOCATION_TYPE_CPU_THREAD,
                                               count, rank);
        }
        write_properties(output, rank, &report);
    }
    output->failed |= hosts.failed;
    table_free(&hosts);
}

static void write_regions_and_sites(struct output *output)
{
    OTF2_StringRef nothing = string(output, "");
    for (uint32_t id = 0; id < output->tables[DEFINE_REGION].count; id++) {
        struct cursor key = table_key(&output->tables[DEFINE_REGION], id);
        OTF2_RegionRole role = (OTF2_RegionRole)cursor_u32(&key);
        OTF2_Paradigm paradigm = (OTF2_Paradigm)cursor_u32(&key);
        OTF2_StringRef name = string(output, cursor_text(&key));
        OTF2_StringRef file = paradigm == OTF2_PARADIGM_MPI ? string(output, "MPI") : nothing;
        OTF2_StringRef module = nothing;
        uint32_t line = 0;
        if (paradigm == OTF2_PARADIGM_SAMPLING) {
            module = string(output, cursor_text(&key));
            file = string(output, cursor_text(&key));
            line = cursor_u32(&key);
        }
        OTF2_GlobalDefWriter_WriteRegion(output->writer, id, name, name, module, role, paradigm,
                                         OTF2_REGION_FLAG_NONE, file, line, 0);
    }
    for (uint32_t id = 0; id < output->tables[DEFINE_SITE].count; id++) {
        struct cursor key = table_key(&output->tables[DEFINE_SITE], id);
        uint32_t line = cursor_u32(&key);
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(output->writer, id,
                                                     string(output, cursor_text(&key)), line);
    }
}

static void mark_context(struct output *output, uint32_t context, const char *name)
{
    OTF2_GlobalDefWriter_WriteCallingContextProperty(output->writer, context, string(output, name),
                                                     OTF2_TYPE_UINT8,
                                                     (OTF2_AttributeValue){.uint8 = 1});
}

static void describe_context(struct output *output, uint32_t context, const char *name,
                             OTF2_StringRef text)
{
    OTF2_GlobalDefWriter_WriteCallingContextProperty(output->writer, context, string(output, name),
                                                     OTF2_TYPE_STRING,
                                                     (OTF2_AttributeValue){.stringRef = text});
}

/* Regions have no properties, so a function's first context says why it has no lines. */
static void explain_missing_lines(struct output *output, uint32_t context, uint32_t region)
{
    struct cursor key = table_key(&output->tables[DEFINE_REGION], region);
    cursor_skip(&key, key.left - sizeof(uint32_t));
    uint32_t reason = cursor_u32(&key);
    if (reason != HAS_LINES && reason < NO_LINE_REASONS)
        describe_context(output, context, PROPERTY_NO_LINE, string(output, no_line_names[reason]));
}

static void write_contexts(struct output *output)
{
    struct table regions = {0};
    for (uint32_t id = 0; id < output->tables[DEFINE_CONTEXT].count; id++) {
        const struct context *context = output->tables[DEFINE_CONTEXT].entries[id].key;
        OTF2_GlobalDefWriter_WriteCallingContext(output->writer, id, context->region, context->site,
                                                 context->parent);
        if (context->flags & CONTEXT_INLINED)
            mark_context(output, id, PROPERTY_INLINED);
        if (context->flags & CONTEXT_CUT_SHORT)
            mark_context(output, id, PROPERTY_CUT_SHORT);
        uint32_t known = regions.count;
        if (table_add(&regions, &context->region, sizeof context->region) == known)
            explain_missing_lines(output, id, context->region);
    }
    for (uint32_t id = 0; id < output->tables[DEFINE_CALL_PATH].count; id++) {
        const struct call_path *path = output->tables[DEFINE_CALL_PATH].entries[id].key;
        describe_context(output, path->context, PROPERTY_CALL_PATH, path->string);
    }
    output->failed |= regions.failed;
    table_free(&regions);
}

/* Communicators with the same members share a group. */
static OTF2_GroupRef group_of(struct output *output, struct table *groups, struct cursor ranges,
                              uint64_t *members)
{
    uint32_t known = groups->count;
    uint32_t id = table_add(groups, ranges.at, ranges.left);
    if (id != known)
        return id + 1;
    uint32_t count = 0;
    for (struct tlog_rank_range range; ranges.left && cursor_read(&ranges, &range, sizeof range);)
        for (uint32_t index = 0; index < range.count; index++)
            members[count++] = (uint64_t)(range.first + (int64_t)range.stride * index);
    OTF2_GlobalDefWriter_WriteGroup(output->writer, id + 1, string(output, ""),
                                    OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, count, members);
    return id + 1;
}

static OTF2_StringRef comm_name(struct output *output, uint32_t id)
{
    const char *name = output->tables[DEFINE_COMM].entries[id].owned;
    return string(output, name ? name : "");
}

/* The members of a thread team are indexes into one group of all locations. Returns the index of
 * each rank's first thread. */
static uint64_t *write_thread_locations(struct output *output, struct table *groups)
{
    uint32_t ranks = output->archive->plan->ranks;
    uint64_t *firsts = malloc(sizeof *firsts * ranks);
    struct bytes locations = {0};
    struct cursor reports = cursor_over(output->archive->reports);
    for (uint32_t rank = 0; firsts && rank < ranks; rank++) {
        uint32_t threads = next_report(&reports).head.threads;
        firsts[rank] = locations.size / sizeof *firsts;
        for (uint32_t thread = 0; thread == 0 || thread < threads; thread++)
            bytes_add(&locations, &(uint64_t){location_id(rank, thread)}, sizeof(uint64_t));
    }
    output->failed |= !firsts || locations.failed;
    OTF2_GlobalDefWriter_WriteParadigm(output->writer, OTF2_PARADIGM_OPENMP,
                                       string(output, "OpenMP"),
                                       OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN);
    /* A key of one byte cannot be that of an MPI group, which holds ranges of ranks. */
    OTF2_GlobalDefWriter_WriteGroup(
        output->writer, table_add(groups, "", 1) + 1, string(output, ""),
        OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_OPENMP, OTF2_GROUP_FLAG_NONE,
        (uint32_t)(locations.size / sizeof(uint64_t)), (const uint64_t *)locations.data);
    bytes_free(&locations);
    return firsts;
}

static void write_team(struct output *output, struct table *groups, uint32_t id,
                       const uint64_t *firsts)
{
    struct cursor key = table_key(&output->tables[DEFINE_COMM], id);
    cursor_skip(&key, sizeof(struct comm_key));
    uint32_t rank = cursor_u32(&key);
    struct bytes members = {0};
    while (firsts && key.left && !key.failed)
        bytes_add(&members, &(uint64_t){firsts[rank] + cursor_u32(&key)}, sizeof(uint64_t));
    output->failed |= members.failed;
    OTF2_GroupRef group = table_add(groups, &id, sizeof id) + 1;
    OTF2_GlobalDefWriter_WriteGroup(
        output->writer, group, string(output, ""), OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_OPENMP,
        OTF2_GROUP_FLAG_NONE, (uint32_t)(members.size / sizeof(uint64_t)),
        (const uint64_t *)members.data);
    OTF2_GlobalDefWriter_WriteComm(output->writer, id, string(output, "Thread team"), group,
                                   OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    bytes_free(&members);
}

static void write_comms(struct output *output)
{
    uint32_t ranks = output->archive->plan->ranks;
    uint64_t *members = malloc(2 * sizeof *members * ranks); /* each group may be whole */
    if (!members) {
        output->failed = true;
        return;
    }
    for (uint32_t rank = 0; rank < ranks; rank++)
        members[rank] = location_id(rank, 0);
    OTF2_GlobalDefWriter_WriteGroup(output->writer, LOCATIONS_GROUP, string(output, ""),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, ranks, members);
    struct table groups = {0};
    uint64_t *firsts = NULL;
    for (uint32_t id = 0; id < output->tables[DEFINE_COMM].count; id++) {
        struct cursor key = table_key(&output->tables[DEFINE_COMM], id);
        struct comm_key head;
        cursor_read(&key, &head, sizeof head);
        if (head.kind == COMM_OF_THREADS) {
            firsts = firsts ? firsts : write_thread_locations(output, &groups);
            write_team(output, &groups, id, firsts);
            continue;
        }
        OTF2_GroupRef group = group_of(output, &groups, key, members);
        OTF2_GlobalDefWriter_WriteComm(output->writer, id, comm_name(output, id), group,
                                       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        struct path name;
        if (head.first_group)
            write_number(output, cursor_u32(&key),
                         path_format(&name, PROPERTY_FIRST_GROUP "%u", id), head.first_group);
    }
    output->failed |= groups.failed;
    table_free(&groups);
    free(firsts);
    free(members);
}

static uint32_t comm_of(const struct output *output, enum definition_kind kind, uint32_t id)
{
    const struct table_entry *entry = &output->tables[kind].entries[id];
    return table_find(&output->tables[DEFINE_COMM], entry->key, entry->size);
}

static void write_windows_and_files(struct output *output)
{
    for (uint32_t id = 0; id < output->tables[DEFINE_WINDOW].count; id++) {
        uint32_t comm = comm_of(output, DEFINE_WINDOW, id);
        OTF2_GlobalDefWriter_WriteRmaWin(output->writer, id, comm_name(output, comm), comm,
                                         OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
    }
    if (output->tables[DEFINE_FILE].count) {
        OTF2_StringRef name = string(output, "MPI-IO");
        OTF2_GlobalDefWriter_WriteIoParadigm(output->writer, MPI_IO, name, name,
                                             OTF2_IO_PARADIGM_CLASS_PARALLEL,
                                             OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    }
    for (uint32_t id = 0; id < output->tables[DEFINE_FILE].count; id++) {
        uint32_t comm = comm_of(output, DEFINE_FILE, id);
        OTF2_StringRef name = comm_name(output, comm);
        OTF2_GlobalDefWriter_WriteIoRegularFile(output->writer, id, name, MACHINE_NODE);
        OTF2_GlobalDefWriter_WriteIoHandle(output->writer, id, name, id, MPI_IO,
                                           OTF2_IO_HANDLE_FLAG_NONE, comm,
                                           OTF2_UNDEFINED_IO_HANDLE);
    }
}

bool write_global_definitions(const struct archive *archive, OTF2_GlobalDefWriter *writer,
                              int64_t length)
{
    struct output output = {writer, archive, archive->definitions->tables, 0, false};
    OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000000, 0, (uint64_t)length,
                                              archive->plan->realtime_at_zero);
    write_fixed(&output);
    write_sampling(&output);
    write_locations(&output);
    write_regions_and_sites(&output);
    write_contexts(&output);
    write_comms(&output);
    write_windows_and_files(&output);
    return !output.failed && !definitions_failed(archive->definitions);
}

#include "libtrace/convert/samples.h"

#include "libtrace/convert/location.h"
#include "libtrace/convert/python.h"
#include "libtrace/format/samples.h"

#include <stdlib.h>

struct node {
    uint64_t address;
    uint16_t caller;
    uint8_t flags;
    bool is_defined;
    uint32_t context; /* once it has been sampled; else NO_ID */
    uint32_t depth;   /* of that context */
};

/* Samples and core readings are each in the order of time, but not with each other. So the log is
 * read twice, side by side. */
struct stream {
    struct tlog_log log;
    const struct tlog_record *next; /* NULL at the end */
    int64_t time;                   /* of `next`, or INT64_MAX */
    uint64_t passed;                /* the records before `next` */
};

struct samples {
    struct process *process;
    struct events *events;
    struct sites sites;
    struct stream stacks;
    struct stream readings;
    double latest; /* a job that still runs goes on past the trace's end */
    struct node nodes[TLOG_FRAME_SLOTS];
};

static bool define_node(struct samples *samples, const struct tlog_record *record)
{
    /* A caller has a lower number, so there are no cycles. */
    if (record->slot >= TLOG_FRAME_SLOTS || record->arg >= record->slot ||
        (record->arg && !samples->nodes[record->arg].is_defined))
        return false;
    samples->nodes[record->slot] =
        (struct node){record->time, (uint16_t)record->arg, record->flags, true, NO_ID, 0};
    return true;
}

/* Returns false if the record is damaged. */
static bool take_for_stacks(struct samples *samples, const struct tlog_record *record)
{
    struct cursor payload = {(const unsigned char *)(record + 1), record->arg, false};
    switch (record->kind) {
    case TLOG_RECORD_FRAME:
        return define_node(samples, record);
    case TLOG_RECORD_SAMPLE:
        return record->slot == 0 ||
               (record->slot < TLOG_FRAME_SLOTS && samples->nodes[record->slot].is_defined);
    case TLOG_RECORD_MODULE:
        return sites_define_module(&samples->sites, payload);
    case TLOG_RECORD_PYTHON_FRAME:
        return python_define_frame(&samples->sites, payload);
    default:
        return record->kind == TLOG_RECORD_CORE_READING || record->kind == TLOG_RECORD_CLOSE;
    }
}

static bool take_for_readings(const struct tlog_record *record)
{
    struct tlog_core_reading reading;
    if (record->kind != TLOG_RECORD_CORE_READING)
        return true;
    if (record->arg != sizeof reading)
        return false;
    memcpy(&reading, record + 1, sizeof reading);
    bool is_sound = reading.since <= record->time;
    for (int in_call = 0; in_call < 2; in_call++)
        is_sound &= reading.preempted[in_call] >= 0 && reading.preempted[in_call] < LATEST_TIME &&
                    reading.blocked[in_call] >= 0 && reading.blocked[in_call] < LATEST_TIME;
    return is_sound;
}

static void advance(struct samples *samples, struct stream *stream)
{
    bool has_stacks = stream == &samples->stacks;
    uint8_t wanted = has_stacks ? TLOG_RECORD_SAMPLE : TLOG_RECORD_CORE_READING;
    stream->passed += stream->next != NULL;
    stream->time = INT64_MAX;
    while ((stream->next = tlog_log_next(&stream->log))) {
        const struct tlog_record *record = stream->next;
        if (!(has_stacks ? take_for_stacks(samples, record) : take_for_readings(record))) {
            tlog_log_reject(&stream->log, "an impossible sample, frame or core reading");
        } else if (record->kind == wanted) {
            double time = clock_time(&samples->process->job->plan->clock, record->time);
            if (time <= samples->latest) {
                stream->time = time > 0 ? (int64_t)(time + 0.5) : 0;
                return;
            }
        }
    }
}

static void resolve_context(struct samples *samples, struct node *innermost)
{
    uint64_t addresses[TLOG_MAX_CALL_PATH];
    uint32_t count = 0;
    const struct node *node = innermost;
    for (addresses[count++] = node->address; node->caller && count < TLOG_MAX_CALL_PATH;) {
        node = &samples->nodes[node->caller];
        addresses[count++] = node->address;
    }
    bool cut_short = node->caller || (node->flags & TLOG_FRAME_CUT_SHORT);
    innermost->context =
        sites_context(&samples->sites, addresses, count,
                      (innermost->flags & TLOG_FRAME_INTERRUPTED ? STACK_INTERRUPTED : 0) |
                          (cut_short ? STACK_CUT_SHORT : 0));
    const struct table *contexts = &samples->process->definitions.tables[DEFINE_CONTEXT];
    for (uint32_t id = innermost->context; id < contexts->count; innermost->depth++)
        id = ((const struct context *)contexts->entries[id].key)->parent;
}

static void write_sample(struct samples *samples)
{
    const struct rank_job *job = samples->process->job;
    const struct tlog_record *record = samples->stacks.next;
    struct node *node = &samples->nodes[record->slot];
    if (record->slot && node->context == NO_ID)
        resolve_context(samples, node);
    uint64_t weight = (uint64_t)record->arg * job->survey->file.sample_period_ns;
    event_at(samples->events, samples->stacks.time);
    if (weight != job->plan->sample_period_ns)
        event_attribute(samples->events, ATTRIBUTE_WEIGHT, weight);
    /* No frame is known to have lasted since the previous sample. */
    RECORD(samples->events, EVENT_SAMPLE, node->context, node->depth + 1, SAMPLE_TIMER);
}

static void write_reading(struct samples *samples)
{
    const struct tlog_record *record = samples->readings.next;
    struct tlog_core_reading reading;
    memcpy(&reading, record + 1, sizeof reading);
    struct events *events = samples->events;
    event_at(events, samples->readings.time);
    double since = clock_time(&samples->process->job->plan->clock, reading.since);
    int64_t window = events->time - (since > 0 ? (int64_t)(since + 0.5) : 0);
    const uint64_t values[CORE_MEMBERS] = {[CORE_WINDOW] = window > 0 ? (uint64_t)window : 0,
                                           [CORE_PREEMPTED] = (uint64_t)reading.preempted[0],
                                           [CORE_BLOCKED] = (uint64_t)reading.blocked[0],
                                           [CORE_PREEMPTED_IN_MPI] = (uint64_t)reading.preempted[1],
                                           [CORE_BLOCKED_IN_MPI] = (uint64_t)reading.blocked[1]};
    event_metric(events, CORE_METRIC, values, CORE_MEMBERS);
}

static int64_t next_time(const struct samples *samples)
{
    return samples->stacks.time < samples->readings.time ? samples->stacks.time
                                                         : samples->readings.time;
}

void samples_write_before(struct samples *samples, int64_t time)
{
    samples->events->next_sample = INT64_MAX;
    while (next_time(samples) < time) {
        if (samples->stacks.time < samples->readings.time) {
            write_sample(samples);
            advance(samples, &samples->stacks);
        } else {
            write_reading(samples);
            advance(samples, &samples->readings);
        }
    }
    samples->events->next_sample = next_time(samples);
}

void samples_count(const struct samples *samples, uint64_t *stacks, uint64_t *readings)
{
    *stacks = samples ? samples->stacks.passed : 0;
    *readings = samples ? samples->readings.passed : 0;
}

void samples_skip(struct samples *samples, uint64_t stacks, uint64_t readings)
{
    if (!samples)
        return;
    while (samples->stacks.next && samples->stacks.passed < stacks)
        advance(samples, &samples->stacks);
    while (samples->readings.next && samples->readings.passed < readings)
        advance(samples, &samples->readings);
    samples->events->next_sample = next_time(samples);
}

struct samples *samples_open(struct process *process, uint32_t number, struct events *events)
{
    const struct rank_job *job = process->job;
    const struct tlog_rank_file *file = &job->survey->file;
    if (!job->survey->has_file || !tlog_log_exists(job->raw, job->rank, number))
        return NULL;
    struct samples *samples = calloc(1, sizeof *samples);
    if (!samples) {
        fail_for_memory(process->failure);
        return NULL;
    }
    samples->process = process;
    samples->events = events;
    samples->sites = (struct sites){.symbols = job->symbols, .definitions = &process->definitions};
    samples->latest = (double)job->plan->end + 1;
    if (file->stop_reason != TLOG_STOP_NONE &&
        clock_time(&job->plan->clock, file->stop_ticks) < samples->latest)
        samples->latest = clock_time(&job->plan->clock, file->stop_ticks);
    samples->nodes[0].context = NO_ID;
    tlog_log_open(&samples->stacks.log, job->raw, job->rank, number, TLOG_WHOLE_LOG);
    tlog_log_open(&samples->readings.log, job->raw, job->rank, number, TLOG_WHOLE_LOG);
    advance(samples, &samples->stacks);
    advance(samples, &samples->readings);
    events->samples = samples;
    events->next_sample = next_time(samples);
    return samples;
}

void samples_close(struct samples *samples)
{
    if (!samples)
        return;
    struct process *process = samples->process;
    samples_write_before(samples, INT64_MAX);
    if (samples->events->time > process->last_time)
        process->last_time = samples->events->time;
    const struct tlog_log *log =
        samples->stacks.log.problem.text[0] ? &samples->stacks.log : &samples->readings.log;
    bool may_be_cut = process->job->survey->file.stop_reason != TLOG_STOP_NONE;
    if (log->problem.text[0] && !(may_be_cut && log->cut_short)) {
        warn(process, "%s", log->problem.text);
        process->left_out = true;
    }
    if (samples->sites.failed)
        fail_for_memory(process->failure);
    sites_free(&samples->sites);
    tlog_log_close(&samples->stacks.log);
    tlog_log_close(&samples->readings.log);
    free(samples);
}

uint64_t translate_other_thread(struct process *process, uint32_t index)
{
    const struct rank_job *job = process->job;
    struct events events;
    if (!events_open(&events, job->locations, location_id(job->rank, job->survey->threads + index),
                     process->failure))
        return 0;
    samples_close(samples_open(process, TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD | index, &events));
    events_close(&events);
    return events.count;
}

/* Walks through a thread's records, checks them, and hands each to the part that writes it. */
#include "libtrace/convert/location.h"
#include "libtrace/convert/samples.h"

#include <stdlib.h>

/* Clocks differ by far less between cores, so a longer step back is damage. */
#define LARGEST_STEP_BACK 10e9
/* After a rank's last clock reading, only the end of MPI_Finalize can follow. */
#define LONGEST_EPILOGUE 3600e9
/* A step of the tracer's that takes longer was preempted, which does not count as overhead. */
#define LONGEST_LOOKUP 250e3
enum { RECORDS_PER_STEP = 1 << 16 };

/* These return what is wrong with the record, or NULL. */
typedef const char *fault;

HOT fault read_time(struct location *location, uint64_t ticks)
{
    double time = clock_time(&location->clock, ticks);
    if (!(time < location->latest && time > (double)location->now - LARGEST_STEP_BACK))
        return "an impossible time";
    location->now = time > 0 ? (int64_t)(time + 0.5) : 0;
    return NULL;
}

HOT fault enter(struct location *location, const struct tlog_record *record)
{
    struct call *call = &location->call;
    const struct operation *operation = operation_in(location, record->slot);
    if (!operation || operation->region == NO_ID)
        return "a call that is not defined";
    if (call->open)
        call_abandon(location, location->now);
    call->operation = *operation;
    call->start = location->now;
    call->argument = record->arg;
    call->open = true;

    struct call_counts *counts = &location->process->counts;
    struct shape_slot *slot = &location->shapes[record->slot];
    counts->calls++;
    counts->first += slot->is_new;
    call->is_slow = record->flags == TLOG_ENTERED_SLOWLY && !slot->is_new;
    counts->slow += call->is_slow || (location->is_slow && !slot->is_new);
    slot->is_new = location->is_slow = false;
    return NULL;
}

HOT void keep_start(struct location *location, const struct operation *operation, uint32_t request,
                    int32_t tag)
{
    location->starts[request % TLOG_RECENT_REQUESTS] =
        (struct action){*operation, TLOG_ACTION_COMPLETED, tag, request};
    location->process->counts.requests++;
}

/* The completion of a request just as it was started; NULL if that is unknown. */
HOT const struct action *as_started(const struct location *location, uint32_t request)
{
    const struct action *kept = &location->starts[request % TLOG_RECENT_REQUESTS];
    return kept->kind && kept->number == request ? kept : NULL;
}

HOT fault leave(struct location *location, const struct tlog_record *record)
{
    if (!location->call.open || record->flags > TLOG_OUTCOME_NONE)
        return "the end of no call";
    const struct call *call = &location->call;
    const struct operation *result = &call->operation;
    struct tlog_record end = *record;
    if (end.flags == TLOG_OUTCOME_COMPLETED && end.slot == TLOG_SLOT_AS_STARTED) {
        const struct action *completion = as_started(location, call->argument);
        if (!completion)
            return "the end of a request that has not started";
        result = &completion->operation;
        end.arg = (uint32_t)completion->tag;
    } else if (end.flags == TLOG_OUTCOME_RESULT || end.flags == TLOG_OUTCOME_COMPLETED ||
               (end.flags == TLOG_OUTCOME_STARTED && result->kind == TLOG_OP_MATCHED_PROBE)) {
        result = operation_in(location, end.slot);
    }
    if (!result)
        return "a result that is not defined";
    if (end.flags == TLOG_OUTCOME_STARTED)
        keep_start(location, result, end.arg, (int32_t)call->argument);
    /* The rest of the wrapper is not the program's computing. */
    call_leave(location, location->now + location->between_calls, &end, result);
    return NULL;
}

static fault complete_as_started(struct location *location, const struct tlog_record *record)
{
    for (uint32_t index = 0; index <= record->slot; index++) {
        const struct action *completion = as_started(location, record->arg + index);
        if (!completion)
            return "the end of a request that has not started";
        call_add_action(location, completion);
    }
    return NULL;
}

static fault restart(struct location *location, const struct tlog_record *record)
{
    for (uint32_t index = 0; index <= record->slot; index++) {
        const struct action *earlier = as_started(location, (uint32_t)record->time + index);
        if (!earlier)
            return "a new start of a request that is unknown";
        struct action start = {earlier->operation, TLOG_ACTION_STARTED, earlier->tag,
                               record->arg + index};
        keep_start(location, &start.operation, record->arg + index, start.tag);
        call_add_action(location, &start);
    }
    return NULL;
}

static fault failed_polls(struct location *location, const struct tlog_record *record)
{
    struct tlog_polls polls;
    memcpy(&polls, record, sizeof polls);
    if (!location->call.open || polls.kind_and_count >> 8 == 0)
        return "polls of no call";
    uint32_t further = (polls.kind_and_count >> 8) - 1;
    location->process->counts.calls += further;
    location->process->counts.slow += location->call.is_slow ? further : 0;
    polls_add(location, location->now, &polls);
    return NULL;
}

static fault act(struct location *location, const struct tlog_record *record)
{
    const struct operation *operation = operation_in(location, record->slot);
    if (!operation)
        return "an operation that is not defined";
    struct action action = {.operation = *operation};
    if (record->kind == TLOG_RECORD_SKIPPED) {
        struct tlog_skipped skipped;
        memcpy(&skipped, record, sizeof skipped);
        action.kind = ACTION_SKIPPED;
        action.tag = skipped.tag;
        action.number = skipped.count;
    } else {
        struct tlog_action raw;
        memcpy(&raw, record, sizeof raw);
        if (raw.action > TLOG_ACTION_RELEASED)
            return "an action of no known kind";
        action.kind = raw.action;
        action.tag = raw.tag;
        action.number = raw.request;
        if (raw.action == TLOG_ACTION_STARTED)
            keep_start(location, operation, raw.request, raw.tag);
    }
    call_add_action(location, &action);
    return NULL;
}

static fault await(struct location *location, const struct tlog_record *record)
{
    struct tlog_awaits awaits;
    memcpy(&awaits, record, sizeof awaits);
    struct call *call = &location->call;
    for (size_t index = 0; call->open && index < 3; index++) {
        uint32_t first = awaits.requests[index], more = index == 0 ? awaits.following : 0;
        for (uint32_t offset = 0; first && offset <= more; offset++)
            bytes_add_u32(&call->awaited, first + offset);
        call->has_details = true;
    }
    return NULL;
}

static fault own_work(struct location *location, const struct tlog_record *record)
{
    static const char *const names[] = {[TLOG_OWN_FLUSH] = "tlog flush",
                                        [TLOG_OWN_CLOCK_SYNC] = "tlog clock sync",
                                        [TLOG_OWN_LOOKUP] = "tlog lookup",
                                        [TLOG_OWN_REQUESTS] = "tlog requests"};
    if (record->flags < TLOG_OWN_FLUSH || record->flags > TLOG_OWN_REQUESTS || record->slot > 32)
        return "work of no known kind";
    uint32_t *region = &location->own_regions[record->flags];
    if (!*region)
        *region = 1 + define_region(&location->process->definitions, names[record->flags],
                                    OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    double length = (double)((uint64_t)record->arg << record->slot) * location->clock.rate;
    location->is_slow |= record->flags == TLOG_OWN_LOOKUP;
    /* Clocks are synchronised before and after the program's run. */
    bool was_preempted = record->flags == TLOG_OWN_LOOKUP && length > LONGEST_LOOKUP;
    if (record->flags != TLOG_OWN_CLOCK_SYNC)
        location->process->counts.own_work += was_preempted ? LONGEST_LOOKUP : length;
    int64_t end = location->now;
    struct own_work work = {length < (double)end ? end - (int64_t)length : 0, end, *region - 1};
    if (!openmp_holds_work(location, work.start, work.end, work.region))
        call_add_own_work(location, &work);
    return NULL;
}

static void switch_recording(struct location *location, bool on)
{
    call_catch_up(location);
    event_switch(&location->events, location->now, on);
}

static fault translate_rare(struct location *location, const struct tlog_record *record)
{
    switch (record->kind) {
    case TLOG_RECORD_POLLS:
        return failed_polls(location, record);
    case TLOG_RECORD_ACTION:
    case TLOG_RECORD_SKIPPED:
        return act(location, record);
    case TLOG_RECORD_SENDS:
    case TLOG_RECORD_RECEIVES:
    case TLOG_RECORD_CONTEXT:
    case TLOG_RECORD_DETAIL:
        return update_slot(location, record) ? NULL : "a change to a shape that is not defined";
    case TLOG_RECORD_COMPLETED:
        return complete_as_started(location, record);
    case TLOG_RECORD_RESTARTED:
        return restart(location, record);
    case TLOG_RECORD_AWAITS:
        return await(location, record);
    case TLOG_RECORD_RECORDING:
        switch_recording(location, record->arg != 0);
        return NULL;
    case TLOG_RECORD_CLASSIC:
    case TLOG_RECORD_BEGIN:
    case TLOG_RECORD_END:
    case TLOG_RECORD_MARK:
        return write_user_event(location, location->now, record) ? NULL : "an event with no name";
    case TLOG_RECORD_OWN_WORK:
        return own_work(location, record);
    case TLOG_RECORD_OPENMP:
        return openmp_step(location, record) ? NULL : "an impossible step of OpenMP";
    case TLOG_RECORD_TIME:
        return NULL;
    case TLOG_RECORD_CLOSE:
        location->closed = true;
        return NULL;
    default:
        if (location->process->checkpoint)
            checkpoint_keep(location, record);
        return read_definition(location, record) ? NULL : "an impossible definition";
    }
}

/* Returns whether more records may follow before `end`. */
static bool translate_some(struct location *location, uint64_t end)
{
    for (int count = 0; count < RECORDS_PER_STEP; count++) {
        const struct tlog_record *record =
            tlog_log_tell(&location->log) < end ? tlog_log_next(&location->log) : NULL;
        if (!record)
            return false;
        fault wrong = tlog_record_has_time(record) ? read_time(location, record->time) : NULL;
        if (wrong)
            ;
        else if (record->kind == TLOG_RECORD_ENTER)
            wrong = enter(location, record);
        else if (record->kind == TLOG_RECORD_LEAVE)
            wrong = leave(location, record);
        else
            wrong = translate_rare(location, record);
        if (wrong)
            tlog_log_reject(&location->log, wrong);
    }
    return true;
}

static void translate_until(struct location *location, uint64_t end)
{
    const struct rank_job *job = location->process->job;
    struct failure *failure = location->process->failure;
    for (bool more = !location->closed; more && !failed(failure);) {
        uint64_t before = location->log.offset;
        more = translate_some(location, end);
        if (job->advance && !job->advance(job->context, location->log.offset - before))
            fail(failure, "the conversion was cancelled");
    }
}

static void translate_flushed(struct location *location)
{
    checkpoint_resume(location);
    struct tlog_log ahead = location->log;
    uint64_t end = tlog_log_skip_blocks(&ahead, TLOG_WHOLE_LOG);
    translate_until(location, end);
    const struct tlog_log *log = &location->log;
    if (!log->problem.text[0] && !log->ends_in_definition && tlog_log_tell(log) == end)
        checkpoint_advance(location);
}

/* Recording has stopped for the whole rank, though its other threads may have later records. */
static void switch_off_for_good(struct location *location)
{
    const struct rank_job *job = location->process->job;
    double stop = clock_time(&location->clock, job->survey->file.stop_ticks);
    if (job->survey->file.stop_reason != TLOG_STOP_NONE && job->survey->threads > 1 &&
        stop > (double)location->now && stop < location->latest)
        location->now = (int64_t)stop + 1;
    if (location->events.count > 0)
        switch_recording(location, false);
}

/* Open calls and regions last until the trace's end, unless the log was cut short. */
static void finish(struct location *location)
{
    struct process *process = location->process;
    const struct rank_job *job = process->job;
    const struct tlog_log *log = &location->log;
    bool stopped = job->survey->file.stop_reason != TLOG_STOP_NONE;
    if (log->problem.text[0] && !(stopped && log->cut_short)) {
        warn(process, "%s", log->problem.text);
        process->incomplete = process->left_out = true;
    }
    bool is_cut = stopped || log->problem.text[0];
    bool ends_early = is_cut || location->closed;
    int64_t end = ends_early || job->plan->end < location->now ? location->now : job->plan->end;

    /* The process was killed in a poll that the preceding TLOG_RECORD_POLLS already counts. */
    struct call *call = &location->call;
    if (call->open && !call->entered && call->start < location->runs_end)
        call_clear(call);
    if (call->open && is_cut)
        call_cut_off(location, end);
    else if (call->open)
        call_abandon(location, end);
    call_catch_up(location);
    openmp_finish(location, end);
    nest_abandon(location, end);
    if (location->thread == 0 && (stopped || (is_cut && job->survey->threads == 1)))
        switch_off_for_good(location);
    if (location->events.time > process->last_time)
        process->last_time = location->events.time;
    /* The trace lasts up to the present or the kill, even if no rank is in a call. */
    if (end > process->last_time)
        process->last_time = end;
}

static void release(struct location *location)
{
    struct call *call = &location->call;
    if (call->actions.failed || call->awaited.failed || call->own_work.failed ||
        location->sites.failed || location->callers.failed)
        fail_for_memory(location->process->failure);
    bytes_free(&call->actions);
    bytes_free(&call->awaited);
    bytes_free(&call->own_work);
    for (size_t slot = 0; slot < TLOG_NAME_SLOTS; slot++)
        free(location->names[slot].text);
    table_free(&location->callers);
    sites_free(&location->sites);
    tlog_log_close(&location->log);
}

uint64_t translate_log(struct process *process, uint32_t thread)
{
    const struct rank_job *job = process->job;
    struct location *location = calloc(1, sizeof *location);
    if (!location)
        return fail_for_memory(process->failure);
    location->process = process;
    location->thread = thread;
    location->clock = job->plan->clock;
    location->sites = (struct sites){.symbols = job->symbols, .definitions = &process->definitions};
    location->between_calls = (int64_t)cost_in_ns(job, job->survey->file.costs.between_calls);
    location->latest = job->survey->file.finished || job->plan->clock.doubt == CLOCK_BORROWED
                           ? (double)job->plan->end + LONGEST_EPILOGUE
                           : LATEST_TIME;

    struct events_position mark = {0};
    if (process->checkpoint)
        mark = process->checkpoint->threads[thread].mark.events;
    if (events_open_at(&location->events, job->locations, location_id(job->rank, thread), mark,
                       process->failure)) {
        location->events.leaves_room = job->is_in_job;
        tlog_log_open(&location->log, job->raw, job->rank, thread,
                      job->sizes ? job->sizes[thread] : TLOG_WHOLE_LOG);
        struct samples *samples =
            samples_open(process, TLOG_SAMPLE_LOG | thread, &location->events);
        if (process->checkpoint)
            translate_flushed(location);
        translate_until(location, TLOG_WHOLE_LOG);
        finish(location);
        if (process->checkpoint)
            checkpoint_end_thread(location);
        samples_close(samples);
        events_close(&location->events);
        release(location);
    }
    uint64_t count = location->events.count;
    free(location);
    return count;
}

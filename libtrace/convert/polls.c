/* Writes sequences of failed polls. Where several calls alternated, they divide the time that they
 * span together. */
#include "libtrace/convert/location.h"

void write_request_test(struct location *location, const struct run *run)
{
    if (run->request)
        EVENT(&location->events, 0, EVENT_REQUEST_TEST, run->request);
}

void add_poll_counts(struct location *location, const struct run *run, int64_t span)
{
    struct events *events = &location->events;
    const struct operation *asked = &run->operation;
    event_attribute(events, ATTRIBUTE_FAILED, 1);
    if (asked->comm && asked->source != TLOG_NO_RANK &&
        (asked->kind == TLOG_OP_PROBE || asked->kind == TLOG_OP_MATCHED_PROBE))
        add_envelope(location, asked, asked->source, run->tag);
    if (run->count > 1) {
        event_attribute(events, ATTRIBUTE_POLLS, run->count);
        event_attribute(events, ATTRIBUTE_INSIDE,
                        (uint64_t)(run->inside < span ? run->inside : span));
    }
}

void polls_write(struct location *location)
{
    struct events *events = &location->events;
    int64_t start = location->runs[0].start > events->time ? location->runs[0].start : events->time;
    int64_t end = location->runs_end > start ? location->runs_end : start;

    /* A single poll has no tlog:inside, so it gets just its own time, and the others the rest. */
    double single = 0;
    double folded = 0;
    for (uint32_t index = 0; index < location->run_count; index++) {
        const struct run *run = &location->runs[index];
        if (run->count == 1)
            single += (double)run->inside;
        else
            folded += (double)run->inside + 1;
    }
    double spare = (double)(end - start) - single;
    double stretch = folded > 0 && spare > 0 ? spare / folded : 0;

    double elapsed = 0;
    for (uint32_t index = 0; index < location->run_count; index++) {
        const struct run *run = &location->runs[index];
        call_write_enter(location, start, &run->operation);
        write_request_test(location, run);
        int64_t from = events->time;
        elapsed += run->count == 1 ? (double)run->inside : ((double)run->inside + 1) * stretch;
        bool last = index + 1 == location->run_count || elapsed >= (double)(end - start);
        event_at(events, last ? end : start + (int64_t)(elapsed + 0.5));
        add_poll_counts(location, run, events->time - from);
        RECORD(events, EVENT_LEAVE, run->operation.region);
    }
    location->run_count = 0;
}

void polls_add(struct location *location, int64_t end, const struct tlog_polls *record)
{
    struct call *call = &location->call;
    struct run run = {call->operation,
                      call->start,
                      (int64_t)(record->inside * location->clock.rate + 0.5),
                      record->kind_and_count >> 8,
                      0,
                      (int32_t)call->argument};
    run.inside += (run.count - 1) * location->between_calls;
    if (call->awaited.size)
        memcpy(&run.request, call->awaited.data, sizeof run.request);
    else if (call->operation.kind == TLOG_OP_NONE)
        run.request = call->argument;

    if (call->entered || call->actions.size || call->own_work.size) {
        call_leave_as_polls(location, end, &run);
        return;
    }
    if (location->run_count == MOST_RUNS ||
        (location->run_count && run.start >= location->runs_end))
        polls_write(location);
    if (!location->run_count || end > location->runs_end)
        location->runs_end = end;
    location->runs[location->run_count++] = run;
    call_clear(call);
}

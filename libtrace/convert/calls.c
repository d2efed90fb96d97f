/* Writes a call once its outcome is known: Enter, what it started, what it ended, Leave. */
#include "libtrace/convert/location.h"

#include <stdio.h>

void call_write_enter(struct location *location, int64_t time, const struct operation *operation)
{
    struct events *events = &location->events;
    event_at(events, time);
    if (operation->site.place != NO_ID)
        event_attribute(events, ATTRIBUTE_SITE, operation->site.place);
    if (operation->site.call_path != NO_ID)
        event_attribute(events, ATTRIBUTE_CALL_PATH, operation->site.call_path);
    RECORD(events, EVENT_ENTER, operation->region);
}

void call_clear(struct call *call)
{
    call->open = call->entered = call->has_details = false;
    call->actions.size = call->awaited.size = call->own_work.size = 0;
}

static void write_own_work(struct location *location, const struct own_work *work)
{
    EVENT(&location->events, work->start, EVENT_ENTER, work->region);
    EVENT(&location->events, work->end, EVENT_LEAVE, work->region);
}

static void write_held_work(struct location *location, int64_t until)
{
    struct bytes *held = &location->call.own_work;
    for (size_t at = 0; at < held->size; at += sizeof(struct own_work)) {
        struct own_work work = *(const struct own_work *)(held->data + at);
        work.start = work.start < until ? work.start : until;
        work.end = work.end < until ? work.end : until;
        write_own_work(location, &work);
    }
    held->size = 0;
}

static bool comes_at_entry(const struct action *action)
{
    uint8_t operation = action->operation.kind;
    return action->kind == ACTION_SKIPPED ||
           (action->kind == TLOG_ACTION_STARTED && operation != TLOG_OP_FILE_OPENED &&
            operation != TLOG_OP_WINDOW_CREATED);
}

static void write_action(struct location *location, int64_t time, const struct action *action)
{
    if (action->kind == ACTION_SKIPPED)
        write_skipped(location, time, action);
    else if (comes_at_entry(action))
        request_start(location, time, &action->operation, (uint32_t)action->number, action->tag);
    else
        request_end(location, time, action);
}

static void write_held_actions(struct location *location, int64_t time, bool at_entry)
{
    const struct bytes *held = &location->call.actions;
    for (size_t at = 0; at < held->size; at += sizeof(struct action)) {
        const struct action *action = (const struct action *)(held->data + at);
        if (comes_at_entry(action) == at_entry)
            write_action(location, time, action);
    }
}

HOT void begin(struct location *location)
{
    struct call *call = &location->call;
    if (location->run_count)
        polls_write(location);
    if (!call->entered)
        call_write_enter(location, call->start, &call->operation);
    if (call->has_details)
        write_held_actions(location, call->start, true);
}

void call_catch_up(struct location *location)
{
    struct call *call = &location->call;
    if (location->run_count)
        polls_write(location);
    if (call->open && !call->entered) {
        call_write_enter(location, call->start, &call->operation);
        call->entered = nest_push(location, call->operation.region, FRAME_CALL);
    }
    write_held_work(location, INT64_MAX);
}

void call_add_action(struct location *location, const struct action *action)
{
    struct call *call = &location->call;
    if (call->open) {
        bytes_add(&call->actions, action, sizeof *action);
        call->has_details = true;
    } else {
        call_catch_up(location);
        write_action(location, location->now, action);
    }
}

void call_add_own_work(struct location *location, const struct own_work *work)
{
    struct call *call = &location->call;
    if (call->open) {
        bytes_add(&call->own_work, work, sizeof *work);
        call->has_details = true;
    } else {
        call_catch_up(location);
        write_own_work(location, work);
    }
}

/* Returns the call's frame, if it has one, and leaves the writer ready for Leave's attributes. */
HOT uint32_t prepare_leave(struct location *location, int64_t time)
{
    uint32_t frame = location->call.entered ? nest_suspend_call(location, time) : NO_ID;
    event_at(&location->events, time);
    return frame;
}

HOT void write_leave(struct location *location, int64_t time, uint32_t frame)
{
    RECORD(&location->events, EVENT_LEAVE, location->call.operation.region);
    call_clear(&location->call);
    if (frame != NO_ID)
        nest_resume_after_call(location, time, frame);
}

void call_leave(struct location *location, int64_t time, const struct tlog_record *record,
                const struct operation *result)
{
    struct call *call = &location->call;
    const struct operation *asked = &call->operation;
    uint8_t outcome = record->flags;
    bool blocking = outcome <= TLOG_OUTCOME_RESULT;
    int32_t tag = (int32_t)(outcome == TLOG_OUTCOME_RESULT ? record->arg : call->argument);
    if (outcome == TLOG_OUTCOME_PLAIN && asked->kind == TLOG_OP_SENDRECV)
        tag = asked->detail;
    else if (outcome == TLOG_OUTCOME_STARTED && asked->kind == TLOG_OP_MATCHED_PROBE)
        tag = result->detail;

    /* A call that creates a communicator without a parent knows it only when it returns. */
    const struct operation *begun = asked->kind == TLOG_OP_CREATE ? result : asked;
    begin(location);
    if (blocking)
        blocking_begin(location, begun, (int32_t)call->argument);
    else if (outcome == TLOG_OUTCOME_STARTED)
        request_start(location, call->start, result, record->arg, tag);

    if (call->has_details) {
        write_held_work(location, time);
        write_held_actions(location, time, false);
    }
    if (blocking) {
        blocking_end(location, time, result, tag);
    } else if (outcome == TLOG_OUTCOME_COMPLETED) {
        struct action completion = {*result, TLOG_ACTION_COMPLETED, (int32_t)record->arg,
                                    call->argument};
        request_end(location, time, &completion);
    }

    uint32_t frame = prepare_leave(location, time);
    if (outcome < TLOG_OUTCOME_COMPLETED && result->source >= 0 &&
        (asked->kind == TLOG_OP_PROBE || asked->kind == TLOG_OP_MATCHED_PROBE))
        add_envelope(location, result, result->source, tag);
    write_leave(location, time, frame);
}

/* This is worked out here and not recorded, since it matters only for a call that never
 * returned. */
static bool would_block(const struct location *location, uint32_t region)
{
    const struct table *regions = &location->process->definitions.tables[DEFINE_REGION];
    if (region >= regions->count)
        return false;
    const char *name = (const char *)regions->entries[region].key + 2 * sizeof(uint32_t);
    if (strncmp(name, "MPI_Intercomm", strlen("MPI_Intercomm")) == 0)
        return true;
    return strncmp(name, "MPI_I", strlen("MPI_I")) != 0 && !strstr(name, "_init") &&
           !strstr(name, "_idup") && !strstr(name, "_File_i");
}

static uint32_t define_awaited(struct location *location)
{
    struct call *call = &location->call;
    if (call->operation.kind == TLOG_OP_NONE && call->argument && !call->awaited.size)
        bytes_add_u32(&call->awaited, call->argument);
    struct bytes text = {0};
    for (struct cursor requests = cursor_over(&call->awaited); requests.left;) {
        char number[16];
        const char *comma = text.size ? "," : "";
        bytes_add(&text, number,
                  (size_t)snprintf(number, sizeof number, "%s%u", comma, cursor_u32(&requests)));
    }
    bytes_add_text(&text, "");
    uint32_t string = NO_ID;
    if (!text.failed && text.size > 1)
        string = define_string(&location->process->definitions, (const char *)text.data);
    bytes_free(&text);
    return string;
}

void call_abandon(struct location *location, int64_t time)
{
    struct call *call = &location->call;
    bool blocking = would_block(location, call->operation.region);
    begin(location);
    if (blocking)
        blocking_begin(location, &call->operation, (int32_t)call->argument);
    write_held_work(location, time);
    write_held_actions(location, time, false);

    uint32_t awaited = define_awaited(location);
    uint32_t frame = prepare_leave(location, time);
    event_attribute(&location->events, ATTRIBUTE_UNFINISHED, 1);
    if (awaited != NO_ID)
        event_attribute(&location->events, ATTRIBUTE_AWAITS, awaited);
    if (blocking)
        add_unfinished_operation(location, &call->operation, (int32_t)call->argument);
    write_leave(location, time, frame);
}

void call_cut_off(struct location *location, int64_t time)
{
    begin(location);
    write_held_work(location, time);
    write_held_actions(location, time, false);
    write_leave(location, time, prepare_leave(location, time));
}

void call_leave_as_polls(struct location *location, int64_t time, const struct run *run)
{
    begin(location);
    write_request_test(location, run);
    write_held_work(location, time);
    write_held_actions(location, time, false);
    uint32_t frame = prepare_leave(location, time);
    add_poll_counts(location, run, run->inside);
    write_leave(location, time, frame);
}

/* The program's own regions and marks, named or numbered. */
#include "libtrace/convert/location.h"

#include <stdio.h>

/* Bounds the open intervals: a program that never logs an OUT piles them up, and each one is split
 * whenever another ends. */
enum { DEEPEST_CLASSIC_NESTING = 256 };

uint32_t define_user_region(struct process *process, const char *name)
{
    return define_region(&process->definitions, name, OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER);
}

static bool is_interval(unsigned event)
{
    return event >= CLASSIC_FIRST_IN && event <= CLASSIC_LAST_OUT;
}

/* Longer than any name that a program can give, so it shares its definition with none. */
static const char *placeholder(struct path *text, unsigned event)
{
    return path_format(text, "%*u", TLOG_MAX_NAME * 3 + 1, event);
}

static const char *final_name(const struct process *process, unsigned event, struct path *text)
{
    if (process->classic[event].name)
        return process->classic[event].name;
    if (is_interval(event) && process->classic[event ^ 1].name)
        return process->classic[event ^ 1].name;
    if (is_interval(event))
        return path_format(text, "event %u", (event - CLASSIC_FIRST_IN) / 2 + 1);
    if (event >= CLASSIC_FIRST_INSTANT && event <= CLASSIC_LAST_INSTANT)
        return path_format(text, "event %u", event - CLASSIC_FIRST_INSTANT + 1);
    if (event == CLASSIC_START || event == CLASSIC_END)
        return event == CLASSIC_START ? "start" : "end";
    return path_format(text, "event #%u", event);
}

void name_classic_events(struct process *process)
{
    for (unsigned event = 0; event < CLASSIC_EVENTS; event++) {
        const struct classic_event *classic = &process->classic[event];
        struct path text;
        if (classic->region != NO_ID)
            rename_region(&process->definitions, classic->region,
                          final_name(process, event, &text));
        if (classic->string != NO_ID)
            rename_string(&process->definitions, classic->string,
                          final_name(process, event, &text));
    }
}

uint32_t define_classic_interval(struct process *process, unsigned event)
{
    uint32_t *region = &process->classic[event].region;
    struct path text;
    if (*region == NO_ID)
        *region = define_user_region(process, placeholder(&text, event));
    return *region;
}

static void classic_event_at(struct events *events, int64_t time, uint32_t argument)
{
    event_at(events, time);
    if (argument)
        event_attribute(events, ATTRIBUTE_ARGUMENT, argument);
}

/* Returns false if the event cannot begin or end its interval. */
static bool write_interval(struct location *location, int64_t time, unsigned event,
                           uint32_t argument)
{
    struct process *process = location->process;
    uint32_t *region = &process->classic[event & ~1U].region;
    if (event & 1) {
        bool ended = *region != NO_ID && nest_end(location, time, FRAME_CLASSIC, *region, argument);
        process->unpaired_ends += !ended;
        return ended;
    }
    define_classic_interval(process, event);
    if (location->depth >= DEEPEST_CLASSIC_NESTING) {
        process->too_deep++;
        return false;
    }
    nest_push(location, *region, FRAME_CLASSIC);
    classic_event_at(&location->events, time, argument);
    RECORD(&location->events, EVENT_ENTER, *region);
    return true;
}

static void write_classic(struct location *location, int64_t time, unsigned event,
                          uint32_t argument)
{
    if (is_interval(event) && write_interval(location, time, event, argument))
        return;
    struct process *process = location->process;
    uint32_t *string = &process->classic[event].string;
    struct path text;
    if (*string == NO_ID)
        *string = define_string(&process->definitions, placeholder(&text, event));
    classic_event_at(&location->events, time, argument);
    RECORD(&location->events, EVENT_PARAMETER_STRING, PARAMETER_MARK, *string);
}

static void write_named(struct location *location, int64_t time, uint8_t kind, uint16_t slot)
{
    struct process *process = location->process;
    const char *text = location->names[slot].text;
    if (kind == TLOG_RECORD_MARK) {
        uint32_t *string = &location->names[slot].string;
        if (!*string)
            *string = 1 + define_string(&process->definitions, text);
        EVENT(&location->events, time, EVENT_PARAMETER_STRING, PARAMETER_MARK, *string - 1);
        return;
    }
    uint32_t *region = &location->names[slot].region;
    if (!*region)
        *region = 1 + define_user_region(process, text);
    if (kind == TLOG_RECORD_END && location->dropped_depth) {
        location->dropped_depth--;
    } else if (kind == TLOG_RECORD_END) {
        process->unpaired_ends += !nest_end(location, time, FRAME_NAMED, *region - 1, 0);
    } else if (nest_push(location, *region - 1, FRAME_NAMED)) {
        EVENT(&location->events, time, EVENT_ENTER, *region - 1);
    } else {
        location->dropped_depth++;
        process->too_deep++;
    }
}

bool write_user_event(struct location *location, int64_t time, const struct tlog_record *record)
{
    bool classic = record->kind == TLOG_RECORD_CLASSIC;
    if (classic ? record->slot >= CLASSIC_EVENTS
                : record->slot >= TLOG_NAME_SLOTS || !location->names[record->slot].text)
        return false;
    call_catch_up(location);
    if (classic)
        write_classic(location, time, record->slot, record->arg);
    else
        write_named(location, time, record->kind, record->slot);
    return true;
}

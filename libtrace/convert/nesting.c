/* Keeps regions properly nested, as OTF2 requires. When one ends while regions inside it are open,
 * those are left and then entered again. An MPI call is never split: a region that ends during it
 * is left when the call is. */
#include "libtrace/convert/location.h"

bool nest_push(struct location *location, uint32_t region, enum frame_kind kind)
{
    /* The last frame is kept for a call. */
    if (kind != FRAME_CALL && location->depth >= DEEPEST_NESTING)
        return false;
    location->frames[location->depth++] = (struct frame){region, 0, (uint8_t)kind, false};
    return true;
}

static void leave_down_to(struct location *location, int64_t time, uint32_t depth)
{
    struct events *events = &location->events;
    for (uint32_t index = location->depth; index-- > depth;) {
        const struct frame *frame = &location->frames[index];
        event_at(events, time);
        if (frame->argument)
            event_attribute(events, ATTRIBUTE_ARGUMENT, frame->argument);
        RECORD(events, EVENT_LEAVE, frame->region);
    }
}

/* The frames from `depth` on were left. Enters those that go on. */
static void resume_from(struct location *location, int64_t time, uint32_t depth)
{
    struct events *events = &location->events;
    uint32_t end = location->depth;
    location->depth = depth;
    for (uint32_t index = depth; index < end; index++) {
        struct frame frame = location->frames[index];
        if (frame.ending)
            continue;
        location->frames[location->depth++] = frame;
        event_at(events, time);
        event_attribute(events, ATTRIBUTE_RESUMED, 1);
        RECORD(events, EVENT_ENTER, frame.region);
    }
}

bool nest_end(struct location *location, int64_t time, enum frame_kind kind, uint32_t region,
              uint32_t argument)
{
    bool around_call = false;
    for (uint32_t index = location->depth; index-- > 0;) {
        struct frame *frame = &location->frames[index];
        around_call |= frame->kind == FRAME_CALL;
        if (frame->ending || frame->kind != kind || frame->region != region)
            continue;
        frame->ending = true;
        frame->argument = argument;
        if (!around_call) {
            leave_down_to(location, time, index);
            resume_from(location, time, index);
        }
        return true;
    }
    return false;
}

uint32_t nest_suspend_call(struct location *location, int64_t time)
{
    uint32_t index = location->depth - 1;
    while (location->frames[index].kind != FRAME_CALL)
        index--;
    leave_down_to(location, time, index + 1);
    return index;
}

void nest_resume_after_call(struct location *location, int64_t time, uint32_t call_frame)
{
    location->frames[call_frame].ending = true;
    uint32_t lowest = 0;
    while (!location->frames[lowest].ending)
        lowest++;
    uint32_t depth = location->depth;
    location->depth = call_frame;
    leave_down_to(location, time, lowest);
    location->depth = depth;
    resume_from(location, time, lowest);
}

/* Returns the kind of the frame. */
static uint8_t abandon_innermost(struct location *location, int64_t time)
{
    const struct frame *frame = &location->frames[--location->depth];
    event_at(&location->events, time);
    event_attribute(&location->events, ATTRIBUTE_UNFINISHED, 1);
    RECORD(&location->events, EVENT_LEAVE, frame->region);
    return frame->kind;
}

void nest_abandon(struct location *location, int64_t time)
{
    while (location->depth)
        abandon_innermost(location, time);
}

void nest_abandon_through(struct location *location, int64_t time, enum frame_kind kind)
{
    while (location->depth && abandon_innermost(location, time) != kind) {
    }
}

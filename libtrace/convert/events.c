#include "libtrace/convert/events.h"

#include "libtrace/convert/library_writer.h"
#include "libtrace/format/disk_room.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* More than a timestamp, all attributes and any record take together. */
enum { LARGEST_EVENT = 320 };

static void begin_chunk(struct events *events)
{
    events->at = events->chunk + CHUNK_HEADER_SIZE;
    events->limit = events->chunk; /* so that the first event calls events_start_chunk */
    events->before_chunk = events->count;
}

/* Small files are spared the check. */
static bool would_fill_disk(struct events *events)
{
    struct statfs disk;
    return events->leaves_room && events->chunks++ % (TLOG_ROOM_STEP / CHUNK_SIZE) == 2 &&
           fstatfs(events->descriptor, &disk) == 0 && !tlog_disk_has_room(&disk);
}

static void write_chunk(struct events *events, size_t size)
{
    put_chunk_header(events->chunk, events->before_chunk + 1, events->count);
    if (failed(events->failure))
        return;
    if (events->library)
        library_write_events(events->library, events->chunk);
    else if (would_fill_disk(events))
        fail(events->failure, "it would leave too little room for the program's own output");
    else if (!write_all(events->descriptor, events->chunk, size))
        fail_to(events->failure, "write", events->path.text);
}

static bool open_file(struct events *events, const char *folder, uint64_t location, off_t size)
{
    if (needs_library_writer()) {
        events->library = library_open(folder, location, CHUNK_SIZE, events->failure);
        return events->library != NULL;
    }
    events->descriptor =
        open(events->path.text, O_WRONLY | O_CREAT | O_CLOEXEC | (size ? O_APPEND : O_TRUNC), 0666);
    if (events->descriptor < 0)
        return fail_to(events->failure, "create", events->path.text);
    if (size && ftruncate(events->descriptor, size) != 0)
        fail_to(events->failure, "write", events->path.text);
    return true;
}

bool events_open_at(struct events *events, const char *folder, uint64_t location,
                    struct events_position mark, struct failure *failure)
{
    *events = (struct events){.time = mark.time,
                              .next_sample = INT64_MAX,
                              .count = mark.count,
                              .is_off = mark.is_off,
                              .chunk = malloc(CHUNK_SIZE),
                              .descriptor = -1,
                              .failure = failure};
    if (!events->chunk)
        return fail_for_memory(failure);
    path_format(&events->path, "%s/%" PRIu64 ".evt", folder, location);
    if (!open_file(events, folder, location, (off_t)mark.size)) {
        free(events->chunk);
        return false;
    }
    begin_chunk(events);
    return true;
}

bool events_open(struct events *events, const char *folder, uint64_t location,
                 struct failure *failure)
{
    return events_open_at(events, folder, location, (struct events_position){0}, failure);
}

static void end_chunk(struct events *events)
{
    if (events->count == events->before_chunk)
        return;
    memset(events->at, 0, (size_t)(events->chunk + CHUNK_SIZE - events->at));
    write_chunk(events, CHUNK_SIZE);
    begin_chunk(events);
}

struct events_position events_mark(struct events *events)
{
    end_chunk(events);
    return (struct events_position){(uint64_t)lseek(events->descriptor, 0, SEEK_END), events->count,
                                    events->time, events->is_off};
}

/* A reader may start at any chunk, so each begins with a timestamp. */
void events_start_chunk(struct events *events)
{
    end_chunk(events);
    events->limit = events->chunk + CHUNK_SIZE - LARGEST_EVENT;
    events->at = put_fixed(put_u8(events->at, MARKER_TIMESTAMP), (uint64_t)events->time);
}

void event_metric(struct events *events, uint32_t metric, const uint64_t *values, uint8_t count)
{
    uint8_t *start = events->at;
    uint8_t *at = put_u8(put_u32(put_u8(start, EVENT_METRIC) + 1, metric), count);
    for (uint8_t index = 0; index < count; index++)
        at = put_u64(put_u8(at, OTF2_TYPE_UINT64), values[index]);
    start[1] = (uint8_t)(at - start - 2);
    events->at = at;
    events->attributes = NULL;
    events->count++;
}

void event_collective_as_parameter(struct events *events, enum parameter step,
                                   struct collective collective)
{
    if (step == PARAMETER_COLLECTIVE_END || step == PARAMETER_COLLECTIVE_COMPLETE) {
        event_collective_attributes(events, &collective);
        if (collective.is_neighborhood)
            event_attribute(events, ATTRIBUTE_NEIGHBORS, collective.neighbors);
        if (collective.sent)
            event_attribute(events, ATTRIBUTE_SENT, collective.sent);
        if (collective.received)
            event_attribute(events, ATTRIBUTE_RECEIVED, collective.received);
    }
    RECORD(events, EVENT_PARAMETER_INT, step, collective.request);
}

static void write_switch(struct events *events, bool on)
{
    RECORD(events, EVENT_MEASUREMENT_ON_OFF, on ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
    events->is_off = !on;
}

/* Scalasca takes a pause for a region, so on each location off and on must come in pairs. A
 * record that only completes a pair is marked, and tlog ignores it. */
static void complete_pair(struct events *events, int64_t time)
{
    event_at(events, time);
    event_attribute(events, ATTRIBUTE_UNFINISHED, 1);
    write_switch(events, events->is_off);
}

void event_switch(struct events *events, int64_t time, bool on)
{
    if (on != events->is_off)
        complete_pair(events, time);
    event_at(events, time);
    write_switch(events, on);
}

void events_close(struct events *events)
{
    if (events->is_off)
        complete_pair(events, 0);
    write_chunk(events, (size_t)(put_end_of_file(events->at) - events->chunk));
    if (events->library)
        library_close(events->library);
    else if (close(events->descriptor) != 0)
        fail_to(events->failure, "write", events->path.text);
    free(events->chunk);
}

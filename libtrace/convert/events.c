#include "libtrace/convert/events.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* More than a timestamp, all attributes and any record take together. */
enum { LARGEST_EVENT = 320 };

/* A reader may start at any chunk, so each says the time first. */
static void begin_chunk(struct events *events)
{
    events->at = events->chunk + CHUNK_HEADER_SIZE;
    events->before_chunk = events->count;
}

static void write_chunk(struct events *events, size_t size)
{
    put_chunk_header(events->chunk, events->before_chunk + 1, events->count);
    if (!failed(events->failure) && !write_all(events->descriptor, events->chunk, size))
        fail_to(events->failure, "write", events->path.text);
}

bool events_open(struct events *events, const char *folder, uint64_t location,
                 struct failure *failure)
{
    *events =
        (struct events){.next_sample = INT64_MAX, .failure = failure, .chunk = malloc(CHUNK_SIZE)};
    if (!events->chunk)
        return fail_for_memory(failure);
    path_format(&events->path, "%s/%" PRIu64 ".evt", folder, location);
    events->descriptor = open(events->path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (events->descriptor < 0) {
        fail_to(failure, "create", events->path.text);
        free(events->chunk);
        return false;
    }
    begin_chunk(events);
    events->limit = events->chunk; /* sends the first event to events_start_chunk */
    return true;
}

void events_start_chunk(struct events *events)
{
    if (events->count) {
        memset(events->at, 0, (size_t)(events->chunk + CHUNK_SIZE - events->at));
        write_chunk(events, CHUNK_SIZE);
        begin_chunk(events);
    }
    events->limit = events->chunk + CHUNK_SIZE - LARGEST_EVENT;
    events->at = put_fixed(put_u8(events->at, MARKER_TIMESTAMP), (uint64_t)events->time);
}

void event_metric(struct events *events, uint32_t metric, const uint64_t *values, uint8_t count)
{
    enum { METRIC = 0x1f };
    uint8_t *start = events->at;
    uint8_t *at = put_u8(put_u32(put_u8(start, METRIC) + 1, metric), count);
    for (uint8_t index = 0; index < count; index++)
        at = put_u64(put_u8(at, OTF2_TYPE_UINT64), values[index]);
    start[1] = (uint8_t)(at - start - 2);
    events->at = at;
    events->attributes = NULL;
    events->count++;
}

void events_close(struct events *events)
{
    write_chunk(events, (size_t)(put_end_of_file(events->at) - events->chunk));
    if (close(events->descriptor) != 0)
        fail_to(events->failure, "write", events->path.text);
    free(events->chunk);
}

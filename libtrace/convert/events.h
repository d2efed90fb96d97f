/* Writes a location's event file. An event is event_at, any event_attribute, then one record. */
#ifndef TLOG_CONVERT_EVENTS_H
#define TLOG_CONVERT_EVENTS_H

#include "libtrace/convert/attributes.h"
#include "libtrace/convert/otf2_layout.h"
#include "libtrace/convert/system.h"

#include <otf2/OTF2_Events.h>

#ifdef __cplusplus
extern "C" {
#endif

struct events {
    uint8_t *at;
    uint8_t *limit;      /* no event starts after it */
    uint8_t *attributes; /* the list that is being written, or NULL */
    int64_t time;        /* of the latest event */
    int64_t next_sample; /* the time of the next record of `samples`, or INT64_MAX */
    struct samples *samples;
    uint64_t count;
    bool is_off; /* by the latest MeasurementOnOff */
    uint8_t *chunk;
    uint64_t before_chunk; /* events in earlier chunks */
    bool leaves_room;      /* on the disk, as the program still runs */
    uint64_t chunks;
    int descriptor;
    struct library_writer *library; /* takes the chunks in place of `descriptor`, or NULL */
    struct path path;
    struct failure *failure;
};

/* After a failure, events are dropped. If this one fails, there is nothing to close. */
bool events_open(struct events *events, const char *folder, uint64_t location,
                 struct failure *failure);

/* A position between two chunks, from which writing can resume. */
struct events_position {
    uint64_t size;
    uint64_t count;
    int64_t time;
    bool is_off;
};

/* Ends the present chunk early. Not for a file that the library writes. */
struct events_position events_mark(struct events *events);
/* Drops what follows the mark. */
bool events_open_at(struct events *events, const char *folder, uint64_t location,
                    struct events_position mark, struct failure *failure);

void events_close(struct events *events);
void events_start_chunk(struct events *events);
/* A record of unsigned values. */
void event_metric(struct events *events, uint32_t metric, const uint64_t *values, uint8_t count);
/* A whole event: recording pauses or resumes. */
void event_switch(struct events *events, int64_t time, bool on);
/* samples.c: writes the samples and core readings that are earlier than `time`. */
void samples_write_before(struct samples *samples, int64_t time);

/* A time before that of the latest event becomes equal to it. */
HOT void event_at(struct events *events, int64_t time)
{
    if (time > events->time) {
        if (__builtin_expect(time > events->next_sample, false))
            samples_write_before(events->samples, time);
        events->time = time;
        if (events->at <= events->limit) {
            events->at = put_fixed(put_u8(events->at, MARKER_TIMESTAMP), (uint64_t)time);
            return;
        }
    }
    if (events->at > events->limit)
        events_start_chunk(events);
}

HOT void event_attribute(struct events *events, enum attribute attribute, uint64_t value)
{
    uint8_t *at = events->at;
    uint8_t *list = events->attributes;
    if (!list) {
        list = events->attributes = at;
        at = put_u8(at, MARKER_ATTRIBUTES) + 1;
        at = put_u8(put_u8(at, 1), 0); /* the count has one byte */
    }
    OTF2_Type type = attributes[attribute].type;
    at = put_u8(put_u32(at, attribute), type);
    if (type == OTF2_TYPE_UINT8)
        at = put_u8(at, (uint8_t)value);
    else if (type == OTF2_TYPE_UINT64)
        at = put_u64(at, value);
    else if (type == OTF2_TYPE_INT32)
        at = put_trimmed(at, (uint32_t)value);
    else
        at = put_u32(at, (uint32_t)value);
    list[1] = (uint8_t)(at - list - 2);
    list[3]++;
    events->at = at;
}

/* With constant fields, the compiler leaves only the stores. */
HOT uint8_t *put_field(uint8_t *at, const char *fields, size_t index, const uint64_t *values)
{
    if (index >= __builtin_strlen(fields))
        return at;
    switch (fields[index]) {
    case 'b':
        return put_u8(at, (uint8_t)values[index]);
    case 'q':
        return put_u64(at, values[index]);
    case 's':
        return put_trimmed(at, values[index]);
    default:
        return put_u32(at, (uint32_t)values[index]);
    }
}

HOT void event_record(struct events *events, enum event_kind kind, const uint64_t *values)
{
    uint8_t *start = events->at;
    uint8_t *at = put_u8(start, kind) + event_has_length(kind);
#pragma GCC unroll 6
    for (size_t index = 0; index < MOST_FIELDS; index++)
        at = put_field(at, event_fields(kind), index, values);
    if (event_has_length(kind))
        start[1] = (uint8_t)(at - start - 2);
    events->at = at;
    events->attributes = NULL;
    events->count++;
}

/* RECORD(events, EVENT_SEND, peer, comm, tag, bytes). A record without fields takes a 0. */
#define RECORD(events, kind, ...) event_record(events, kind, (uint64_t[MOST_FIELDS]){__VA_ARGS__})

/* An event without attributes. */
#define EVENT(events, time, kind, ...)                                                             \
    (event_at(events, time), event_record(events, kind, (uint64_t[MOST_FIELDS]){__VA_ARGS__}))

struct collective {
    uint64_t sent;
    uint64_t received;
    uint64_t request; /* 0 for a blocking one */
    uint32_t comm;
    uint32_t root;      /* or OTF2_COLLECTIVE_ROOT_NONE */
    uint32_t neighbors; /* a string, for the end of a neighbourhood collective */
    OTF2_CollectiveOp operation;
    bool is_neighborhood;
};

HOT void event_collective_attributes(struct events *events, const struct collective *collective)
{
    event_attribute(events, ATTRIBUTE_OPERATION, collective->operation);
    event_attribute(events, ATTRIBUTE_COMM, collective->comm);
    if (collective->root != OTF2_COLLECTIVE_ROOT_NONE)
        event_attribute(events, ATTRIBUTE_PEER, collective->root);
}

void event_collective_as_parameter(struct events *events, enum parameter step,
                                   struct collective collective);

/* The record of a step, from PARAMETER_COLLECTIVE_BEGIN to PARAMETER_COLLECTIVE_COMPLETE.
 *
 * Scalasca stops at a collective that creates a handle, and OTF2 has no code for one among
 * neighbours. Those become parameters, which other tools pass over. */
HOT void event_collective(struct events *events, enum parameter step, struct collective collective)
{
    const uint64_t values[MOST_FIELDS] = {collective.operation, collective.comm,
                                          collective.root,      collective.sent,
                                          collective.received,  collective.request};
    if (step == PARAMETER_COLLECTIVE_REQUEST)
        event_collective_attributes(events, &collective);
    if (collective.is_neighborhood || collective.operation >= OTF2_COLLECTIVE_OP_CREATE_HANDLE)
        event_collective_as_parameter(events, step, collective);
    else if (step == PARAMETER_COLLECTIVE_BEGIN)
        event_record(events, EVENT_COLLECTIVE_BEGIN, values);
    else if (step == PARAMETER_COLLECTIVE_END)
        event_record(events, EVENT_COLLECTIVE_END, values);
    else if (step == PARAMETER_COLLECTIVE_REQUEST)
        event_record(events, EVENT_ICOLLECTIVE_REQUEST, &collective.request);
    else
        event_record(events, EVENT_ICOLLECTIVE_COMPLETE, values);
}

#ifdef __cplusplus
}
#endif

#endif

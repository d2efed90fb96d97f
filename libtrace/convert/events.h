/* Writes a location's event file. An event is event_at, any event_attribute, then one record. */
#ifndef TLOG_CONVERT_EVENTS_H
#define TLOG_CONVERT_EVENTS_H

#include "libtrace/convert/attributes.h"
#include "libtrace/convert/encoding.h"
#include "libtrace/convert/system.h"

/* The fields, in order: b is a byte, w has 32 bits, q has 64, and s has 64 with a sign.
 * A leading ! means that the record is written without its length. */
#define EVENT_MEASUREMENT_ON_OFF 0x0b, "b"
#define EVENT_ENTER 0x0c, "!w"
#define EVENT_LEAVE 0x0d, "!w"
#define EVENT_SEND 0x0e, "wwwq"
#define EVENT_ISEND 0x0f, "wwwqq"
#define EVENT_ISEND_COMPLETE 0x10, "!q"
#define EVENT_IRECV_REQUEST 0x11, "!q"
#define EVENT_RECV 0x12, "wwwq"
#define EVENT_IRECV 0x13, "wwwqq"
#define EVENT_REQUEST_TEST 0x14, "!q"
#define EVENT_REQUEST_CANCELLED 0x15, "!q"
#define EVENT_COLLECTIVE_BEGIN 0x16, ""
#define EVENT_COLLECTIVE_END 0x17, "bwwqq"
#define EVENT_PARAMETER_STRING 0x20, "ww"
#define EVENT_PARAMETER_INT 0x21, "ws"
#define EVENT_WINDOW_CREATE 0x23, "w"
#define EVENT_WINDOW_DESTROY 0x24, "w"
#define EVENT_RMA_COLLECTIVE_BEGIN 0x25, ""
#define EVENT_RMA_COLLECTIVE_END 0x26, "bwwwqq"
#define EVENT_RMA_REQUEST_LOCK 0x28, "wwqb"
#define EVENT_RMA_ACQUIRE_LOCK 0x29, "wwqb"
#define EVENT_RMA_RELEASE_LOCK 0x2b, "wwq"
#define EVENT_RMA_PUT 0x2e, "wwqq"
#define EVENT_RMA_GET 0x2f, "wwqq"
#define EVENT_RMA_ATOMIC 0x30, "wwbqqq"
#define EVENT_RMA_COMPLETE_BLOCKING 0x31, "wq"
#define EVENT_RMA_COMPLETE_NON_BLOCKING 0x32, "wq"
#define EVENT_THREAD_FORK 0x35, "bw"
#define EVENT_THREAD_JOIN 0x36, "b"
#define EVENT_THREAD_TEAM_BEGIN 0x37, "w"
#define EVENT_THREAD_TEAM_END 0x38, "w"
#define EVENT_SAMPLE 0x44, "www"
#define EVENT_IO_CREATE_HANDLE 0x45, "wbww"
#define EVENT_IO_DESTROY_HANDLE 0x46, "w"
#define EVENT_IO_BEGIN 0x4b, "wbwqq"
#define EVENT_IO_ISSUED 0x4d, "wq"
#define EVENT_IO_COMPLETE 0x4e, "wqq"
#define EVENT_IO_CANCELLED 0x4f, "wq"
#define EVENT_ICOLLECTIVE_REQUEST 0x55, "q"
#define EVENT_ICOLLECTIVE_COMPLETE 0x56, "bwwqqq"

struct events {
    uint8_t *at;
    uint8_t *limit;      /* no event starts after it */
    uint8_t *attributes; /* the list that is being written, or NULL */
    int64_t time;        /* of the latest event */
    int64_t next_sample; /* the time of the next record of `samples`, or INT64_MAX */
    struct samples *samples;
    uint64_t count;
    uint8_t *chunk;
    uint64_t before_chunk; /* events in earlier chunks */
    int descriptor;
    struct path path;
    struct failure *failure;
};

/* After a failure, events are dropped. If this one fails, there is nothing to close. */
bool events_open(struct events *events, const char *folder, uint64_t location,
                 struct failure *failure);
void events_close(struct events *events);
void events_start_chunk(struct events *events);
/* A record of unsigned values. */
void event_metric(struct events *events, uint32_t metric, const uint64_t *values, uint8_t count);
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

/* With a constant layout, the compiler leaves only the stores. */
HOT uint8_t *put_field(uint8_t *at, const char *layout, size_t index, const uint64_t *fields)
{
    if (index >= __builtin_strlen(layout))
        return at;
    switch (layout[index]) {
    case 'b':
        return put_u8(at, (uint8_t)fields[index]);
    case 'w':
        return put_u32(at, (uint32_t)fields[index]);
    case 'q':
        return put_u64(at, fields[index]);
    default:
        return put_trimmed(at, fields[index]);
    }
}

enum { MOST_FIELDS = 6 };

HOT void event_record(struct events *events, uint8_t id, const char *layout, const uint64_t *fields)
{
    bool has_length = layout[0] != '!';
    uint8_t *start = events->at;
    uint8_t *at = put_u8(start, id) + has_length;
#pragma GCC unroll 6
    for (size_t index = 0; index < MOST_FIELDS; index++)
        at = put_field(at, layout + !has_length, index, fields);
    if (has_length)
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

#endif

/* How OTF2 lays out the files of one location.
 *
 * We write these ourselves: OTF2's writer takes several times as long, and needs collective
 * callbacks on every rank. The library writes the anchor and the global definitions, and a test
 * compares our bytes with its own. */
#ifndef TLOG_CONVERT_ENCODING_H
#define TLOG_CONVERT_ENCODING_H

#include <assert.h>
#include <stdint.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

#define HOT static inline __attribute__((always_inline))

enum {
    CHUNK_SIZE = 256 * 1024,
    LARGEST_CHUNK_SIZE = 16 * 1024 * 1024,
    CHUNK_HEADER_SIZE = 18,
};

enum marker {
    MARKER_END_OF_BUFFER = 1,
    MARKER_END_OF_FILE = 2,
    MARKER_CHUNK = 3,
    MARKER_TIMESTAMP = 5,     /* among events */
    MARKER_MAPPING_TABLE = 5, /* among definitions */
    MARKER_ATTRIBUTES = 6,
    MARKER_LITTLE_ENDIAN = 0x42,
    MARKER_ALL_ONES = 0xff, /* also: a record's length follows in 8 bytes */
};

/* Each returns the end of what it wrote, and may scribble on the 8 bytes after that. */
HOT uint8_t *put_u8(uint8_t *at, uint8_t value)
{
    *at = value;
    return at + 1;
}

HOT uint8_t *put_fixed(uint8_t *at, uint64_t value)
{
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

/* The number of significant bytes, then those. */
HOT uint8_t *put_trimmed(uint8_t *at, uint64_t value)
{
    uint8_t size = value ? (uint8_t)((71 - __builtin_clzll(value)) / 8) : 0;
    put_fixed(put_u8(at, size), value);
    return at + 1 + size;
}

HOT uint8_t *put_u32(uint8_t *at, uint32_t value)
{
    return value == UINT32_MAX ? put_u8(at, MARKER_ALL_ONES) : put_trimmed(at, value);
}

HOT uint8_t *put_u64(uint8_t *at, uint64_t value)
{
    return value == UINT64_MAX ? put_u8(at, MARKER_ALL_ONES) : put_trimmed(at, value);
}

/* Events count from 1. */
HOT uint8_t *put_chunk_header(uint8_t *at, uint64_t first_event, uint64_t last_event)
{
    at = put_u8(put_u8(at, MARKER_CHUNK), MARKER_LITTLE_ENDIAN);
    return put_fixed(put_fixed(at, first_event), last_event);
}

HOT uint8_t *put_end_of_file(uint8_t *at)
{
    return put_u8(put_u8(at, MARKER_END_OF_FILE), MARKER_END_OF_BUFFER);
}

#endif

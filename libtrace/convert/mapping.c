/* Mappings from one numbering of definitions to another. */
#include "libtrace/convert/definitions.h"
#include "libtrace/convert/library_writer.h"
#include "libtrace/convert/otf2_layout.h"

#include <fcntl.h>
#include <inttypes.h>
#include <otf2/OTF2_GeneralDefinitions.h>
#include <otf2/OTF2_IdMap.h>
#include <stdlib.h>
#include <unistd.h>

/* No event refers to the later kinds. */
static const OTF2_MappingType mapping_types[] = {
    OTF2_MAPPING_STRING,
    OTF2_MAPPING_REGION,
    OTF2_MAPPING_SOURCE_CODE_LOCATION,
    OTF2_MAPPING_COMM,
    OTF2_MAPPING_RMA_WIN,
    OTF2_MAPPING_IO_HANDLE,
    OTF2_MAPPING_CALLING_CONTEXT,
};

/* The next kind's ids. */
static const uint32_t *next_ids(struct cursor *mapping, uint32_t *count)
{
    *count = cursor_u32(mapping);
    const uint32_t *ids = cursor_skip(mapping, (size_t)*count * sizeof *ids);
    if (!ids)
        *count = 0;
    return ids;
}

void mapping_identity(const struct definitions *definitions, struct bytes *mapping)
{
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        bytes_add_u32(mapping, definitions->tables[kind].count);
        for (uint32_t id = 0; id < definitions->tables[kind].count; id++)
            bytes_add_u32(mapping, id);
    }
}

void mapping_compose(const struct bytes *first, const struct bytes *second, struct bytes *mapping)
{
    struct cursor inner = cursor_over(first);
    struct cursor outer = cursor_over(second);
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        uint32_t count;
        uint32_t outer_count;
        const uint32_t *ids = next_ids(&inner, &count);
        const uint32_t *outer_ids = next_ids(&outer, &outer_count);
        bytes_add_u32(mapping, count);
        for (uint32_t index = 0; index < count; index++) {
            mapping->failed |= ids[index] >= outer_count;
            bytes_add_u32(mapping, ids[index] < outer_count ? outer_ids[ids[index]] : 0);
        }
    }
    mapping->failed |= inner.failed || outer.failed;
}

static uint8_t *put_mapping_table(uint8_t *at, OTF2_MappingType type, const uint32_t *ids,
                                  uint32_t count)
{
    /* Readers leave the ids past a table's end as they are. */
    while (count && ids[count - 1] == count - 1)
        count--;
    if (!count)
        return at;
    uint8_t *length = put_u8(put_u8(at, MARKER_MAPPING_TABLE), MARKER_ALL_ONES);
    uint8_t *start = length + sizeof(uint64_t);
    at = put_u8(put_u64(put_u8(start, type), count), OTF2_ID_MAP_DENSE);
    for (uint32_t index = 0; index < count; index++)
        at = put_u64(at, ids[index]);
    put_fixed(length, (uint64_t)(at - start));
    return at;
}

static size_t write_by_library(const struct bytes *mapping, const char *folder, uint64_t location,
                               size_t room, struct failure *failure)
{
    struct library_writer *library = library_open(folder, location, room, failure);
    if (!library)
        return 0;
    struct cursor cursor = cursor_over(mapping);
    for (size_t kind = 0; kind < sizeof mapping_types / sizeof *mapping_types; kind++) {
        uint32_t count;
        const uint32_t *ids = next_ids(&cursor, &count);
        library_write_mapping(library, mapping_types[kind], ids, count);
    }
    library_close(library);
    return room;
}

static uint8_t *put_clock_offset(uint8_t *start, uint64_t time, int64_t offset)
{
    uint8_t *at = put_fixed(put_u8(start, MARKER_CLOCK_OFFSET) + 1, time);
    at = put_fixed(put_trimmed(at, (uint64_t)offset), 0); /* its deviation is a double */
    start[1] = (uint8_t)(at - start - 2);
    return at;
}

size_t write_mapping(const struct bytes *mapping, const struct clock_offsets *offsets,
                     const char *folder, uint64_t location, struct failure *failure)
{
    size_t room = 2 * mapping->size + 256;
    if (needs_library_writer())
        return write_by_library(mapping, folder, location, room, failure);
    uint8_t *chunk = malloc(room);
    if (!chunk)
        return fail_for_memory(failure);
    uint8_t *at = put_chunk_header(chunk, 1, 0);
    struct cursor cursor = cursor_over(mapping);
    for (size_t kind = 0; kind < sizeof mapping_types / sizeof *mapping_types; kind++) {
        uint32_t count;
        const uint32_t *ids = next_ids(&cursor, &count);
        at = put_mapping_table(at, mapping_types[kind], ids, count);
    }
    if (offsets && (offsets->at_zero || offsets->at_last))
        at = put_clock_offset(put_clock_offset(at, 0, offsets->at_zero), offsets->last_time,
                              offsets->at_last);
    size_t size = (size_t)(put_end_of_file(at) - chunk);

    struct path path;
    path_format(&path, "%s/%" PRIu64 ".def", folder, location);
    int descriptor = open(path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0 || !write_all(descriptor, chunk, size))
        fail_to(failure, "write", path.text);
    if (descriptor >= 0 && close(descriptor) != 0)
        fail_to(failure, "write", path.text);
    free(chunk);
    return size;
}

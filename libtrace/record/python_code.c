/* Reads a function, a file and a line from one of CPython's code objects. A sample may find any
 * of it half built or freed, so every read is guarded and every loop has a bound. */
#include "libtrace/record/python_layout.h"

#include <unistd.h>

enum { MAX_LINE_TABLE = 1 << 22 };

uint64_t tlog_python_read(struct tlog_python_memory *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    if (memory->other_thread)
        memory->failed |= pread(memory->file, &value, size, (off_t)address) != (ssize_t)size;
    else
        memory->failed |= !tlog_peek(&memory->peek, address, &value, size);
    return value;
}

struct line_table {
    struct tlog_python_memory *memory;
    uint64_t next;
    uint64_t end;
};

static bool has_more(const struct line_table *table)
{
    return table->next < table->end && !table->memory->failed;
}

static uint8_t next_byte(struct line_table *table)
{
    return has_more(table) ? (uint8_t)tlog_python_read(table->memory, table->next++, 1) : 0;
}

/* Up to 3.9, a pair of bytes steps to the start of the next line; in 3.10, to its end. */
static int64_t search_pairs(struct line_table *table, int64_t line, int64_t offset)
{
    enum { NO_LINE = 0x80 };
    bool steps_to_end = tlog_python.minor == 10;
    for (int64_t reached = 0; has_more(table);) {
        reached += next_byte(table);
        uint8_t lines = next_byte(table);
        if (!steps_to_end && reached > offset)
            break;
        if (!steps_to_end || lines != NO_LINE)
            line += (int8_t)lines;
        if (reached > offset)
            break;
    }
    return line;
}

static int64_t next_signed(struct line_table *table)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 36; shift += 6) {
        uint8_t byte = next_byte(table);
        value |= (uint64_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Since 3.11, only an entry's first byte has the top bit. Its next four bits say how the line is
 * coded, and the last three count instructions. */
static int64_t search_locations(struct line_table *table, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, TWO_LINES_ON = 12, NO_COLUMNS = 13, LONG_FORM = 14 };
    for (int64_t reached = 0; has_more(table);) {
        uint8_t byte = next_byte(table);
        if (!(byte & 0x80))
            continue;
        int form = byte >> 3 & 15;
        if (form >= SAME_LINE && form <= TWO_LINES_ON)
            line += form - SAME_LINE;
        else if (form == NO_COLUMNS || form == LONG_FORM)
            line += next_signed(table);
        reached += 2 * (int64_t)((byte & 7) + 1);
        if (reached > offset)
            break;
    }
    return line;
}

/* In bytes from the start of the bytecode. */
static int64_t offset_of(struct tlog_python_memory *memory, uint64_t frame, uint64_t code,
                         uint64_t instruction)
{
    const struct tlog_python_layout *at = &tlog_python.at;
    if (tlog_python.minor <= 10)
        return (int64_t)(int32_t)instruction * (tlog_python.minor == 10 ? 2 : 1);
    if (!at->tlbc)
        return (int64_t)(instruction - code - at->bytecode);
    /* Without the GIL, each thread runs a copy. Their list begins with its length. */
    uint64_t copies = tlog_python_read(memory, code + at->tlbc, 8);
    uint64_t index = tlog_python_read(memory, frame + at->tlbc_index, 4);
    return (int64_t)(instruction - tlog_python_read(memory, copies + 8 + 8 * index, 8));
}

static char *put_utf8(char *text, uint32_t character)
{
    /* Python keeps the bytes of a path that are not UTF-8 as these surrogates. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *text++ = (char)(character ? character : '?');
        return text;
    }
    int following = 1 + (character >= 0x800) + (character >= 0x10000);
    *text++ = (char)(0xff80 >> following | character >> 6 * following);
    while (following--)
        *text++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return text;
}

/* Copies a str, and returns the place after its NUL. */
static char *copy_string(struct tlog_python_memory *memory, uint64_t string, char *text)
{
    const struct tlog_python_layout *at = &tlog_python.at;
    int flags_before = tlog_python.is_free_threaded && tlog_python.minor >= 14 ? 8 : 2;
    uint64_t state = tlog_python_read(memory, string + at->string_state, 4) >> flags_before;
    uint64_t length = tlog_python_read(memory, string + at->string_length, 8);
    size_t width = state & 7;
    bool is_compact = state & 8, is_ascii = state & 16;
    uint64_t data = string + at->ascii_size;
    if (!is_compact || !is_ascii)
        data += tlog_python.minor < 12 ? 24 : 16;
    if (!is_compact)
        data = tlog_python_read(memory, data, 8);
    memory->failed |= width != 1 && width != 2 && width != 4;

    const char *last = text + TLOG_MAX_NAME - 4;
    for (uint64_t index = 0; index < length && text <= last && !memory->failed; index++)
        text = put_utf8(text, (uint32_t)tlog_python_read(memory, data + index * width, width));
    *text = '\0';
    return text + 1;
}

size_t tlog_python_describe(struct tlog_python_memory *memory, uint64_t frame, uint64_t code,
                            uint64_t instruction, struct tlog_python_definition *definition)
{
    const struct tlog_python_layout *at = &tlog_python.at;
    if (tlog_python_read(memory, code + at->type, 8) != tlog_python.code_type)
        return 0;
    int64_t first_line = (int32_t)tlog_python_read(memory, code + at->firstlineno, 4);
    uint64_t name = tlog_python_read(memory, code + at->name, 8);
    uint64_t file = tlog_python_read(memory, code + at->filename, 8);
    uint64_t bytes = tlog_python_read(memory, code + at->linetable, 8);
    /* The interpreter's own bytecode, such as that which ends a call of a class. */
    if (first_line == 0 && name == file)
        return 0;

    int64_t offset = offset_of(memory, frame, code, instruction);
    uint64_t size = tlog_python_read(memory, bytes + at->bytes_size, 8);
    memory->failed |= size > MAX_LINE_TABLE;
    struct line_table table = {memory, bytes + at->bytes_data, bytes + at->bytes_data + size};
    int64_t line = tlog_python.minor <= 10 ? search_pairs(&table, first_line, offset)
                                           : search_locations(&table, first_line, offset);
    if (line <= 0)
        line = first_line;

    char *end = copy_string(memory, file, copy_string(memory, name, definition->names));
    size_t names_size = (size_t)(end - definition->names);
    uint64_t hash = tlog_hash_bytes((uint64_t)line, definition->names, names_size);
    definition->frame =
        (struct tlog_python_frame){.address = hash >> 2 | TLOG_FRAME_IS_PYTHON, (uint32_t)line, 0};
    return memory->failed ? 0 : sizeof definition->frame + names_size;
}

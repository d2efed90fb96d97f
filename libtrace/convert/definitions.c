#include "libtrace/convert/definitions.h"

#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_size(const unsigned char *text)
{
    unsigned char first = text[0];
    if (first < 0x80)
        return 1;
    if (first < 0xc2 || first > 0xf4)
        return 0;
    /* These would be overlong, a surrogate, or past the last character. */
    if ((first == 0xe0 && text[1] < 0xa0) || (first == 0xed && text[1] > 0x9f) ||
        (first == 0xf0 && text[1] < 0x90) || (first == 0xf4 && text[1] > 0x8f))
        return 0;
    size_t size = 2 + (size_t)(first >= 0xe0) + (size_t)(first >= 0xf0);
    for (size_t index = 1; index < size; index++)
        if ((text[index] & 0xc0) != 0x80)
            return 0;
    return size;
}

/* OTF2's Python reader throws on text that is not UTF-8. */
static void add_valid_text(struct bytes *bytes, const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    while (*text) {
        size_t size = character_size((const unsigned char *)text);
        bytes_add(bytes, size ? text : replacement, size ? size : strlen(replacement));
        text += size ? size : 1;
    }
    bytes_add_text(bytes, "");
}

static const struct bytes *make_key(struct definitions *definitions, const uint32_t *numbers,
                                    size_t count, const char *text)
{
    struct bytes *key = &definitions->scratch;
    key->size = 0;
    bytes_add(key, numbers, count * sizeof *numbers);
    add_valid_text(key, text);
    return key;
}

uint32_t define_by_key(struct definitions *definitions, enum definition_kind kind,
                       const struct bytes *key)
{
    uint32_t id = table_add(&definitions->tables[kind], key->failed ? NULL : key->data, key->size);
    return id == NO_ID ? 0 : id;
}

uint32_t define_string(struct definitions *definitions, const char *text)
{
    return define_by_key(definitions, DEFINE_STRING, make_key(definitions, NULL, 0, text));
}

uint32_t define_region(struct definitions *definitions, const char *name, uint32_t role,
                       uint32_t paradigm)
{
    return define_by_key(definitions, DEFINE_REGION,
                         make_key(definitions, (uint32_t[]){role, paradigm}, 2, name));
}

uint32_t define_site(struct definitions *definitions, const char *file, uint32_t line)
{
    return define_by_key(definitions, DEFINE_SITE, make_key(definitions, &line, 1, file));
}

void name_comm(struct definitions *definitions, uint32_t comm, const char *name)
{
    struct table *comms = &definitions->tables[DEFINE_COMM];
    if (comm >= comms->count)
        return;
    free(comms->entries[comm].owned);
    comms->entries[comm].owned = strdup(name);
    comms->failed |= !comms->entries[comm].owned;
}

void rename_string(struct definitions *definitions, uint32_t string, const char *text)
{
    const struct bytes *key = make_key(definitions, NULL, 0, text);
    table_rekey(&definitions->tables[DEFINE_STRING], string, key->data, key->size);
}

void rename_region(struct definitions *definitions, uint32_t region, const char *name)
{
    struct table *regions = &definitions->tables[DEFINE_REGION];
    if (region >= regions->count)
        return;
    const struct bytes *key = make_key(definitions, regions->entries[region].key, 2, name);
    table_rekey(regions, region, key->data, key->size);
}

bool definitions_failed(const struct definitions *definitions)
{
    bool failed = definitions->scratch.failed;
    for (int kind = 0; kind < DEFINITION_KINDS; kind++)
        failed |= definitions->tables[kind].failed;
    return failed;
}

void definitions_free(struct definitions *definitions)
{
    for (int kind = 0; kind < DEFINITION_KINDS; kind++)
        table_free_owned(&definitions->tables[kind]);
    bytes_free(&definitions->scratch);
}

void definitions_pack(const struct definitions *definitions, struct bytes *packed)
{
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        const struct table *table = &definitions->tables[kind];
        bytes_add_u32(packed, table->count);
        for (uint32_t id = 0; id < table->count; id++) {
            const struct table_entry *entry = &table->entries[id];
            bytes_add_u32(packed, entry->size);
            bytes_add(packed, entry->key, entry->size);
            bytes_add_text(packed, entry->owned ? entry->owned : "");
        }
    }
    packed->failed |= definitions_failed(definitions);
}

void definitions_merge(struct definitions *definitions, struct cursor *packed,
                       struct bytes *mapping)
{
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        struct table *table = &definitions->tables[kind];
        uint32_t count = cursor_u32(packed);
        bytes_add_u32(mapping, count);
        for (uint32_t index = 0; index < count && !packed->failed; index++) {
            uint32_t size = cursor_u32(packed);
            uint32_t id = table_add(table, cursor_skip(packed, size), size);
            const char *name = cursor_text(packed);
            if (id != NO_ID && *name && !table->entries[id].owned)
                name_comm(definitions, id, name);
            bytes_add_u32(mapping, id);
        }
    }
    mapping->failed |= packed->failed || definitions_failed(definitions);
}

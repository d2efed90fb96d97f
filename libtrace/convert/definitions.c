#include "libtrace/convert/definitions.h"

#include <otf2/OTF2_Definitions.h>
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

uint32_t define_function(struct definitions *definitions, const struct function_region *function)
{
    struct bytes *key = &definitions->scratch;
    make_key(definitions, (uint32_t[]){OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING}, 2,
             function->name);
    add_valid_text(key, function->module);
    add_valid_text(key, function->file);
    bytes_add_u32(key, function->line);
    bytes_add_u32(key, function->no_line);
    return define_by_key(definitions, DEFINE_REGION, key);
}

uint32_t define_context(struct definitions *definitions, struct context context)
{
    uint32_t id = table_add(&definitions->tables[DEFINE_CONTEXT], &context, sizeof context);
    return id == NO_ID ? 0 : id;
}

void define_call_path(struct definitions *definitions, struct call_path path)
{
    table_add(&definitions->tables[DEFINE_CALL_PATH], &path, sizeof path);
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

/* The ids of a mapping while it is being appended. */
struct new_ids {
    struct bytes *mapping;
    size_t first[DEFINITION_KINDS]; /* where each kind's begin */
    uint32_t count[DEFINITION_KINDS];
};

static uint32_t new_id(const struct new_ids *ids, enum definition_kind kind, uint32_t id)
{
    if (id >= ids->count[kind] || ids->mapping->failed)
        return NO_ID;
    memcpy(&id, ids->mapping->data + ids->first[kind] + id * sizeof id, sizeof id);
    return id;
}

/* Contexts and call paths refer to earlier definitions by their ids. */
static uint32_t merge_key(struct table *table, enum definition_kind kind, struct cursor key,
                          const struct new_ids *ids)
{
    struct context context;
    struct call_path path;
    if (kind == DEFINE_CONTEXT && cursor_read(&key, &context, sizeof context)) {
        context.parent = new_id(ids, DEFINE_CONTEXT, context.parent);
        context.site = new_id(ids, DEFINE_SITE, context.site);
        context.region = new_id(ids, DEFINE_REGION, context.region);
        return table_add(table, &context, sizeof context);
    }
    if (kind == DEFINE_CALL_PATH && cursor_read(&key, &path, sizeof path)) {
        path.context = new_id(ids, DEFINE_CONTEXT, path.context);
        path.string = new_id(ids, DEFINE_STRING, path.string);
        return table_add(table, &path, sizeof path);
    }
    return table_add(table, key.failed ? NULL : key.at, key.left);
}

void definitions_merge(struct definitions *definitions, struct cursor *packed,
                       struct bytes *mapping)
{
    struct new_ids ids = {.mapping = mapping};
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        struct table *table = &definitions->tables[kind];
        uint32_t count = cursor_u32(packed);
        bytes_add_u32(mapping, count);
        ids.first[kind] = mapping->size;
        for (; ids.count[kind] < count && !packed->failed; ids.count[kind]++) {
            uint32_t size = cursor_u32(packed);
            const unsigned char *key = cursor_skip(packed, size);
            uint32_t id = merge_key(table, kind, (struct cursor){key, size, !key}, &ids);
            const char *name = cursor_text(packed);
            if (id != NO_ID && *name && !table->entries[id].owned)
                name_comm(definitions, id, name);
            bytes_add_u32(mapping, id);
        }
    }
    mapping->failed |= packed->failed || definitions_failed(definitions);
}

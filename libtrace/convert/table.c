#include "libtrace/convert/table.h"

#include <stdlib.h>
#include <string.h>

static uint32_t hash_of(const unsigned char *key, size_t size)
{
    uint64_t hash = size;
    while (size) {
        uint64_t word = 0;
        size_t step = size >= 8 ? 8 : 1;
        if (step == 8)
            memcpy(&word, key, 8);
        else
            word = *key;
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
        key += step;
        size -= step;
    }
    return (uint32_t)hash;
}

static uint32_t *slot_of(const struct table *table, const void *key, size_t size, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct table_entry *entry = &table->entries[*slot - 1];
        if (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)
            return slot;
    }
}

uint32_t table_find(const struct table *table, const void *key, size_t size)
{
    return table->count ? *slot_of(table, key, size, hash_of(key, size)) - 1 : NO_ID;
}

static bool grow(struct table *table)
{
    uint32_t slot_count = table->slot_count ? 2 * table->slot_count : 16;
    struct table_entry *entries =
        slot_count ? realloc(table->entries, slot_count / 2 * sizeof *entries) : NULL;
    if (!entries)
        return false;
    table->entries = entries;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t id = 0; id < table->count; id++)
        *slot_of(table, entries[id].key, entries[id].size, entries[id].hash) = id + 1;
    return true;
}

static void *copy_of(const void *key, size_t size)
{
    char *copy = malloc(size + 1);
    if (copy) {
        memcpy(copy, key, size);
        copy[size] = '\0';
    }
    return copy;
}

uint32_t table_add(struct table *table, const void *key, size_t size)
{
    uint32_t id = key ? table_find(table, key, size) : NO_ID;
    if (id != NO_ID)
        return id;
    bool has_room = table->count < table->slot_count / 2 || grow(table);
    void *copy = key && has_room ? copy_of(key, size) : NULL;
    if (!copy) {
        table->failed = true;
        return NO_ID;
    }
    uint32_t hash = hash_of(key, size);
    *slot_of(table, key, size, hash) = table->count + 1;
    table->entries[table->count] = (struct table_entry){copy, (uint32_t)size, hash, {NULL}};
    return table->count++;
}

void table_rekey(struct table *table, uint32_t id, const void *key, size_t size)
{
    void *copy = key && id < table->count ? copy_of(key, size) : NULL;
    if (!copy) {
        table->failed = true;
        return;
    }
    free(table->entries[id].key);
    table->entries[id].key = copy;
    table->entries[id].size = (uint32_t)size;
}

void table_free(struct table *table)
{
    for (uint32_t id = 0; id < table->count; id++)
        free(table->entries[id].key);
    free(table->entries);
    free(table->slots);
    *table = (struct table){0};
}

void table_free_owned(struct table *table)
{
    for (uint32_t id = 0; id < table->count; id++)
        free(table->entries[id].owned);
    table_free(table);
}

/* Numbers distinct keys from 0, in the order of their arrival. */
#ifndef TLOG_CONVERT_TABLE_H
#define TLOG_CONVERT_TABLE_H

#include "libtrace/convert/bytes.h"

#define NO_ID UINT32_MAX

struct table_entry {
    void *key; /* aligned for any type, and followed by a NUL */
    uint32_t size;
    uint32_t hash;
    union {
        void *owned; /* freed by table_free_owned */
        uint32_t number;
    };
};

struct table {
    struct table_entry *entries;
    uint32_t count;
    uint32_t *slots; /* an id plus 1, or 0 */
    uint32_t slot_count;
    bool failed; /* memory ran out */
};

uint32_t table_find(const struct table *table, const void *key, size_t size);
/* Returns the key's id, which is new if need be, or NO_ID without memory. */
uint32_t table_add(struct table *table, const void *key, size_t size);
/* Gives an entry another key, by which it cannot be found. */
void table_rekey(struct table *table, uint32_t id, const void *key, size_t size);
void table_free(struct table *table);
void table_free_owned(struct table *table);

static inline struct cursor table_key(const struct table *table, uint32_t id)
{
    const struct table_entry *entry = &table->entries[id];
    return (struct cursor){(const unsigned char *)entry->key, entry->size, false};
}

#endif

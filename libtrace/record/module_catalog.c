#include "libtrace/record/module_catalog.h"

#include "libtrace/format/hash.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

static struct tlog_catalog_entry entries[TLOG_CATALOG_SIZE];
static uint32_t entry_count;
static uint64_t replacements;

const struct tlog_catalog_entry *tlog_catalog_find(uint64_t address)
{
    for (uint32_t index = __atomic_load_n(&entry_count, __ATOMIC_ACQUIRE); index-- > 0;) {
        const struct tlog_catalog_entry *entry = &entries[index];
        if (address >= entry->start && address < entry->end &&
            !__atomic_load_n(&entry->is_replaced, __ATOMIC_ACQUIRE))
            return entry;
    }
    return NULL;
}

uint64_t tlog_catalog_replacements(void)
{
    return __atomic_load_n(&replacements, __ATOMIC_ACQUIRE);
}

/* Makes `kept`, which may be NULL, the only entry for those addresses. */
static void replace_others(uint64_t start, uint64_t end, struct tlog_catalog_entry *kept)
{
    bool replaces = false;
    for (struct tlog_catalog_entry *entry = entries; entry < entries + entry_count; entry++) {
        if (entry->start >= end || entry->end <= start)
            continue;
        replaces |= entry != kept && !entry->is_replaced;
        __atomic_store_n(&entry->is_replaced, entry != kept, __ATOMIC_RELEASE);
    }
    if (replaces)
        __atomic_add_fetch(&replacements, 1, __ATOMIC_SEQ_CST);
}

/* A library that is loaded again and again keeps its entry. NULL if there is no room. */
static struct tlog_catalog_entry *find_or_add(const struct tlog_module_payload *payload,
                                              size_t size, uint64_t name_hash)
{
    for (struct tlog_catalog_entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->size == size && memcmp(entry->payload, payload, size) == 0)
            return entry;
    void *copy = entry_count < TLOG_CATALOG_SIZE ? malloc(size) : NULL;
    if (!copy)
        return NULL;
    entries[entry_count] = (struct tlog_catalog_entry){.start = payload->definition.start,
                                                       .end = payload->definition.end,
                                                       .name_hash = name_hash,
                                                       .payload = memcpy(copy, payload, size),
                                                       .size = (uint32_t)size,
                                                       .index = entry_count,
                                                       .is_replaced = true};
    __atomic_add_fetch(&entry_count, 1, __ATOMIC_SEQ_CST);
    return &entries[entry_count - 1];
}

/* The loader's lock, which is held around this, keeps other writers out. */
static int add_object(struct dl_phdr_info *object, size_t object_size, void *context)
{
    (void)object_size, (void)context;
    static struct tlog_module_payload payload;
    /* A plugin may be rebuilt under its name, so its segments count too. */
    uint64_t name_hash = tlog_hash_bytes(0, object->dlpi_name, strlen(object->dlpi_name));
    uint64_t address = 0;
    for (int index = 0; index < object->dlpi_phnum; index++) {
        name_hash = tlog_hash(name_hash, object->dlpi_phdr[index].p_memsz);
        if (!address && object->dlpi_phdr[index].p_type == PT_LOAD)
            address = object->dlpi_addr + object->dlpi_phdr[index].p_vaddr;
    }
    const struct tlog_catalog_entry *known = tlog_catalog_find(address);
    if (known && known->start == address && known->name_hash == name_hash)
        return 0;
    size_t size = tlog_module_describe(address, &payload);
    if (size)
        replace_others(payload.definition.start, payload.definition.end,
                       find_or_add(&payload, size, name_hash));
    return 0;
}

void tlog_catalog_refresh(void)
{
    dl_iterate_phdr(add_object, NULL);
}

#include "loader/objects.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { HIDDEN_VERSION = 0x8000 };

static void read_tags(struct tlog_object *object, const ElfW(Dyn) * tag)
{
    for (; tag->d_tag != DT_NULL; tag++) {
        if (tag->d_tag > 0 && tag->d_tag < DT_NUM)
            object->tags[tag->d_tag] = tag->d_un.d_val;
        else if (tag->d_tag == DT_GNU_HASH)
            object->gnu_hash = tag->d_un.d_val;
        else if (tag->d_tag == DT_RELACOUNT)
            object->nameless_relocations = tag->d_un.d_val;
        else if (tag->d_tag == DT_VERSYM)
            object->versions = tag->d_un.d_val;
    }
}

struct tlog_object tlog_object_of(const struct dl_phdr_info *info)
{
    struct tlog_object object = {.name = info->dlpi_name,
                                 .base = info->dlpi_addr,
                                 .segments = info->dlpi_phdr,
                                 .segment_count = info->dlpi_phnum};
    for (size_t index = 0; index < object.segment_count; index++) {
        const ElfW(Phdr) *segment = &object.segments[index];
        uintptr_t start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            object.read_only_start = start;
            object.read_only_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_DYNAMIC) {
            read_tags(&object, (const ElfW(Dyn) *)start);
        }
    }
    return object;
}

/* Most loaders have made these addresses absolute, but not all. */
static const void *table(const struct tlog_object *object, uintptr_t address)
{
    return (const void *)(address < object->base ? object->base + address : address);
}

static const ElfW(Phdr) * segment_of(const struct tlog_object *object, const void *address)
{
    for (size_t index = 0; index < object->segment_count; index++) {
        const ElfW(Phdr) *segment = &object->segments[index];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - (object->base + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool tlog_object_holds(const struct tlog_object *object, const void *address)
{
    return segment_of(object, address) != NULL;
}

const char *tlog_object_run_path(const struct tlog_object *object)
{
    uintptr_t offset = object->tags[DT_RUNPATH] ? object->tags[DT_RUNPATH] : object->tags[DT_RPATH];
    return offset ? (const char *)table(object, object->tags[DT_STRTAB]) + offset : NULL;
}

static const ElfW(Sym) * symbol_table(const struct tlog_object *object)
{
    return table(object, object->tags[DT_SYMTAB]);
}

static const ElfW(Sym) *
    definition_at(const struct tlog_object *object, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = symbol_table(object) + index;
    const char *strings = table(object, object->tags[DT_STRTAB]);
    const ElfW(Half) *versions = object->versions ? table(object, object->versions) : NULL;
    if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & HIDDEN_VERSION) ||
        strcmp(strings + symbol->st_name, name) != 0)
        return NULL;
    return symbol;
}

struct gnu_hash {
    uint32_t bucket_count;
    uint32_t first_symbol;
    const uint32_t *buckets;
    const uint32_t *chains; /* a word for each symbol from the first; the last of a chain is odd */
};

static struct gnu_hash gnu_hash_of(const struct tlog_object *object)
{
    const struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } *head = table(object, object->gnu_hash);
    const uint32_t *buckets =
        (const uint32_t *)((const ElfW(Addr) *)(head + 1) + head->filter_words);
    return (struct gnu_hash){head->buckets, head->first_symbol, buckets, buckets + head->buckets};
}

static const ElfW(Sym) * look_up_gnu_hash(const struct tlog_object *object, const char *name)
{
    struct gnu_hash hashes = gnu_hash_of(object);
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t index = hashes.bucket_count ? hashes.buckets[hash % hashes.bucket_count] : 0;
    for (; index != 0 && index >= hashes.first_symbol; index++) {
        uint32_t link = hashes.chains[index - hashes.first_symbol];
        const ElfW(Sym) *found =
            (link | 1) == (hash | 1) ? definition_at(object, index, name) : NULL;
        if (found || link & 1)
            return found;
    }
    return NULL;
}

static const ElfW(Sym) * look_up_old_hash(const struct tlog_object *object, const char *name)
{
    const uint32_t *head = table(object, object->tags[DT_HASH]);
    const uint32_t *buckets = head + 2, *chains = buckets + head[0];
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const ElfW(Sym) *found = NULL;
    for (uint32_t index = head[0] ? buckets[hash % head[0]] : 0; index && !found;
         index = chains[index])
        found = definition_at(object, index, name);
    return found;
}

const ElfW(Sym) * tlog_object_symbol(const struct tlog_object *object, const char *name)
{
    return object->gnu_hash        ? look_up_gnu_hash(object, name)
           : object->tags[DT_HASH] ? look_up_old_hash(object, name)
                                   : NULL;
}

tlog_any_function *tlog_object_function(const struct tlog_object *object, const char *name)
{
    const ElfW(Sym) *symbol = tlog_object_symbol(object, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
               ? (tlog_any_function *)(object->base + symbol->st_value)
               : NULL;
}

static uint32_t count_symbols(const struct tlog_object *object)
{
    if (!object->gnu_hash)
        return ((const uint32_t *)table(object, object->tags[DT_HASH]))[1];
    struct gnu_hash hashes = gnu_hash_of(object);
    uint32_t last = 0;
    for (uint32_t bucket = 0; bucket < hashes.bucket_count; bucket++)
        if (hashes.buckets[bucket] > last)
            last = hashes.buckets[bucket];
    while (last >= hashes.first_symbol && !(hashes.chains[last - hashes.first_symbol] & 1))
        last++;
    return last + 1;
}

/* Makes the pages of a range writable, or gives them back the protection that the loader gave. */
static bool set_writable(const struct tlog_object *object, const void *start, size_t size,
                         bool writable)
{
    const ElfW(Phdr) *segment = segment_of(object, start);
    if (!segment)
        return false;
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)start & -page_size;
    bool is_relro = page >= (object->read_only_start & -page_size) &&
                    page < (object->read_only_end & -page_size);
    if (segment->p_flags & PF_W && !is_relro)
        return true;
    int protection =
        PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | (writable ? PROT_WRITE : 0);
    return mprotect((void *)page, (uintptr_t)start + size - page, protection) == 0;
}

bool tlog_object_unlock_symbols(const struct tlog_object *object)
{
    return set_writable(object, symbol_table(object), count_symbols(object) * sizeof(ElfW(Sym)),
                        true);
}

void tlog_object_lock_symbols(const struct tlog_object *object)
{
    set_writable(object, symbol_table(object), count_symbols(object) * sizeof(ElfW(Sym)), false);
}

/* The loader passes over a symbol whose value is 0. */
void tlog_object_move_symbol(const struct tlog_object *object, const char *name,
                             tlog_any_function *target)
{
    ElfW(Sym) *symbol = (ElfW(Sym) *)tlog_object_symbol(object, name);
    if (symbol)
        __atomic_store_n(&symbol->st_value, target ? (uintptr_t)target - object->base : 0,
                         __ATOMIC_RELAXED);
}

void tlog_object_visit_slots(const struct tlog_object *object,
                             void (*visit)(const struct tlog_object *object,
                                           const struct tlog_slot *slot, void *context),
                             void *context)
{
    static const int lists[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = symbol_table(object);
    const char *strings = table(object, object->tags[DT_STRTAB]);
    for (size_t list = object->tags[DT_PLTREL] == DT_RELA ? 0 : 1; list < 2; list++) {
        const ElfW(Rela) *relocations = table(object, object->tags[lists[list][0]]);
        for (size_t index = lists[list][0] == DT_RELA ? object->nameless_relocations : 0;
             index < object->tags[lists[list][1]] / sizeof *relocations; index++) {
            const ElfW(Rela) *relocation = &relocations[index];
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
            if (symbol == symbols || relocation->r_addend != 0 ||
                relocation->r_offset % sizeof(void *) != 0)
                continue;
            struct tlog_slot slot = {
                .name = strings + symbol->st_name,
                .address = (tlog_any_function **)(object->base + relocation->r_offset),
                .is_import = symbol->st_shndx == SHN_UNDEF,
                .is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK};
            visit(object, &slot, context);
        }
    }
}

void tlog_object_redirect(const struct tlog_object *object, tlog_any_function **slot,
                          tlog_any_function *target)
{
    const ElfW(Phdr) *segment = segment_of(object, (const void *)slot);
    if (!segment || !(segment->p_flags & PF_W) || *slot == target ||
        !set_writable(object, (const void *)slot, sizeof *slot, true))
        return;
    __atomic_store_n(slot, target, __ATOMIC_RELEASE);
    set_writable(object, (const void *)slot, sizeof *slot, false);
}

#include "wrappers/preload/objects.h"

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
        else if (tag->d_tag == DT_VERSYM)
            object->versions = tag->d_un.d_val;
    }
}

struct tlog_object tlog_object_of(const struct dl_phdr_info *info)
{
    struct tlog_object object = {
        .base = info->dlpi_addr, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};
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

static tlog_any_function *function_at(const struct tlog_object *object, uint32_t index,
                                      const char *name)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)table(object, object->tags[DT_SYMTAB]) + index;
    const char *strings = table(object, object->tags[DT_STRTAB]);
    const ElfW(Half) *versions = object->versions ? table(object, object->versions) : NULL;
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        (versions && versions[index] & HIDDEN_VERSION) ||
        strcmp(strings + symbol->st_name, name) != 0)
        return NULL;
    return (tlog_any_function *)(object->base + symbol->st_value);
}

static tlog_any_function *look_up_gnu_hash(const struct tlog_object *object, const char *name)
{
    const struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } *head = table(object, object->gnu_hash);
    const uint32_t *buckets =
        (const uint32_t *)((const ElfW(Addr) *)(head + 1) + head->filter_words);
    const uint32_t *chains = buckets + head->buckets;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t index = head->buckets ? buckets[hash % head->buckets] : 0;
    for (; index != 0 && index >= head->first_symbol; index++) {
        uint32_t link = chains[index - head->first_symbol];
        tlog_any_function *found =
            (link | 1) == (hash | 1) ? function_at(object, index, name) : NULL;
        if (found || link & 1)
            return found;
    }
    return NULL;
}

tlog_any_function *tlog_object_function(const struct tlog_object *object, const char *name)
{
    if (object->gnu_hash)
        return look_up_gnu_hash(object, name);
    /* The older table is rare, and says how many symbols there are. */
    const uint32_t *head = object->tags[DT_HASH] ? table(object, object->tags[DT_HASH]) : NULL;
    tlog_any_function *found = NULL;
    for (uint32_t index = 1; head && index < head[1] && !found; index++)
        found = function_at(object, index, name);
    return found;
}

void tlog_object_visit_imports(const struct tlog_object *object,
                               void (*visit)(const struct tlog_object *object, const char *name,
                                             tlog_any_function **slot, void *context),
                               void *context)
{
    static const int lists[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = table(object, object->tags[DT_SYMTAB]);
    const char *strings = table(object, object->tags[DT_STRTAB]);
    for (size_t list = object->tags[DT_PLTREL] == DT_RELA ? 0 : 1; list < 2; list++) {
        const ElfW(Rela) *relocations = table(object, object->tags[lists[list][0]]);
        for (size_t index = 0; index < object->tags[lists[list][1]] / sizeof *relocations;
             index++) {
            const ElfW(Rela) *relocation = &relocations[index];
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
            if (symbol != symbols && symbol->st_shndx == SHN_UNDEF && relocation->r_addend == 0 &&
                relocation->r_offset % sizeof(void *) == 0)
                visit(object, strings + symbol->st_name,
                      (tlog_any_function **)(object->base + relocation->r_offset), context);
        }
    }
}

void tlog_object_redirect(const struct tlog_object *object, tlog_any_function **slot,
                          tlog_any_function *target)
{
    const ElfW(Phdr) *segment = segment_of(object, (const void *)slot);
    if (!segment || !(segment->p_flags & PF_W) || *slot == target)
        return;
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)slot & -page_size;
    bool read_only = page >= (object->read_only_start & -page_size) &&
                     page < (object->read_only_end & -page_size);
    if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, target, __ATOMIC_RELEASE);
    if (read_only)
        mprotect((void *)page, page_size, PROT_READ);
}

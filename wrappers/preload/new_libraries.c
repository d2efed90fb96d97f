/* Looks at each library that the process loads. MPI's Fortran libraries call PMPI_* directly, so
 * their slots for those functions are pointed at our entry points. */
#include "libtrace/record/bindings.h"
#include "wrappers/preload/entries.h"
#include "wrappers/preload/loader.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct object {
    uintptr_t base;
    uintptr_t read_only_start;
    uintptr_t read_only_end;
    uintptr_t tags[DT_NUM];
};

/* Most loaders have made these addresses absolute, but not all. */
static const void *table(const struct object *object, int tag)
{
    uintptr_t address = object->tags[tag];
    return (const void *)(address < object->base ? object->base + address : address);
}

static void redirect_slot(const struct object *object, tlog_any_function **slot,
                          tlog_any_function *entry)
{
    if (*slot == entry)
        return;
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)slot & -page_size;
    bool read_only = page >= (object->read_only_start & -page_size) &&
                     page < (object->read_only_end & -page_size);
    if (mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, entry, __ATOMIC_RELEASE);
    if (read_only)
        mprotect((void *)page, page_size, PROT_READ);
}

static void redirect_relocations(const struct object *object, int tag, int size_tag)
{
    const ElfW(Rela) *relocations = table(object, tag);
    const ElfW(Sym) *symbols = table(object, DT_SYMTAB);
    const char *strings = table(object, DT_STRTAB);
    for (size_t index = 0; index < object->tags[size_tag] / sizeof *relocations; index++) {
        const ElfW(Rela) *relocation = &relocations[index];
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = strings + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF || relocation->r_addend != 0 || *name != 'P')
            continue;
        tlog_any_function *entry = tlog_find_entry(name + 1);
        if (entry)
            redirect_slot(object, (tlog_any_function **)(object->base + relocation->r_offset),
                          entry);
    }
}

static void redirect_binding(const struct dl_phdr_info *info)
{
    struct object object = {.base = info->dlpi_addr};
    for (int index = 0; index < info->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[index];
        uintptr_t start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            object.read_only_start = start;
            object.read_only_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_DYNAMIC) {
            for (const ElfW(Dyn) *tag = (const ElfW(Dyn) *)start; tag->d_tag != DT_NULL; tag++)
                if (tag->d_tag > 0 && tag->d_tag < DT_NUM)
                    object.tags[tag->d_tag] = tag->d_un.d_val;
        }
    }
    if (object.tags[DT_PLTREL] == DT_RELA)
        redirect_relocations(&object, DT_JMPREL, DT_PLTRELSZ);
    redirect_relocations(&object, DT_RELA, DT_RELASZ);
}

/* The loader's lock, which is held around this, guards the static variable. */
static int examine_object(struct dl_phdr_info *info, size_t size, void *is_first)
{
    (void)size;
    static unsigned long long seen_loads;
    if (*(bool *)is_first) {
        *(bool *)is_first = false;
        if (info->dlpi_adds == seen_loads)
            return 1;
        seen_loads = info->dlpi_adds;
        const struct tlog_tracer *tracer = tlog_loaded_tracer();
        if (tracer)
            tracer->count_unloads(info->dlpi_subs);
    }
    if (tlog_is_fortran_binding(info->dlpi_name))
        redirect_binding(info);
    return 0;
}

__attribute__((constructor)) static void examine_new_libraries(void)
{
    int saved_errno = errno;
    bool is_first = true;
    dl_iterate_phdr(examine_object, &is_first);
    errno = saved_errno;
}

/* The start-up code of every library calls this hook of gprof's, if there is one, once it has been
 * relocated. A wrapper around dlopen would instead change where dlopen searches. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
TLOG_EXPORT void __gmon_start__(void)
{
    examine_new_libraries();
}

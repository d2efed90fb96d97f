#include "libtrace/record/modules.h"

#include "libtrace/record/bindings.h"
#include "libtrace/record/shield.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_BUILD_ID = 64 };

struct search {
    uint64_t address;
    bool is_binding;
    bool runs_teams;
    struct tlog_module_definition module;
    char rest[MAX_BUILD_ID + PATH_MAX]; /* the build id, then the path */
};

static size_t aligned(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(struct search *search, const char *notes, const ElfW(Phdr) * segment)
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + offset);
        size_t value = aligned(offset + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            note->n_descsz <= MAX_BUILD_ID && value + note->n_descsz <= segment->p_memsz &&
            memcmp(note + 1, "GNU", 4) == 0) {
            memcpy(search->rest, notes + value, note->n_descsz);
            search->module.build_id_size = note->n_descsz;
        }
        offset = aligned(value + note->n_descsz, alignment);
    }
}

static int examine_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    uint64_t start = UINT64_MAX, end = 0;
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        uint64_t address = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && address < start)
            start = address;
        if (segment->p_type == PT_LOAD && address + segment->p_memsz > end)
            end = address + segment->p_memsz;
    }
    if (search->address < start || search->address >= end)
        return 0;
    search->module =
        (struct tlog_module_definition){.start = start, .end = end, .bias = object->dlpi_addr};
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        if (segment->p_type == PT_NOTE)
            find_build_id(search, (const char *)(object->dlpi_addr + segment->p_vaddr), segment);
    }
    snprintf(search->rest + search->module.build_id_size, PATH_MAX, "%s", object->dlpi_name);
    /* libtlog.so has frames only where the compiler made no tail calls. */
    search->is_binding = tlog_is_fortran_binding(object->dlpi_name) ||
                         tlog_file_name_starts(object->dlpi_name, "libtlog.so");
    static const char *const runtimes[] = {"tlog-tracer.so", "libomp.so",  "libomp-",
                                           "libiomp5",       "libgomp.so", "libgomp-"};
    for (size_t index = 0; index < sizeof runtimes / sizeof *runtimes; index++)
        search->runs_teams |= tlog_file_name_starts(object->dlpi_name, runtimes[index]);
    return 1;
}

/* The loader's name is empty for the program, and may be relative to a folder long since left. */
static void find_absolute_path(uint64_t address, char *path)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    char line[PATH_MAX + 128];
    while (fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        uint64_t start = strtoull(line, &rest, 16);
        const char *name = strchr(line, '/');
        if (name && address >= start && address < strtoull(rest + 1, NULL, 16)) {
            snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, "\n"), name);
            break;
        }
    }
    fclose(maps);
}

struct tlog_module_range tlog_module_define(struct tlog_ring *ring, uint64_t address)
{
    struct search search = {.address = address};
    if (!dl_iterate_phdr(examine_object, &search))
        return (struct tlog_module_range){address, address + 1, false, false};

    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    struct tlog_module_definition *module = &search.module;
    char *path = search.rest + module->build_id_size;
    if (*path != '/')
        find_absolute_path(address, path);
    struct stat file;
    if (stat(path, &file) == 0) {
        module->file_size = (uint64_t)file.st_size;
        module->modified_ns = file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
    }
    tlog_shield_lower(&shield);
    tlog_ring_define(ring, (struct tlog_record){.kind = TLOG_RECORD_MODULE}, module, sizeof *module,
                     search.rest, module->build_id_size + strlen(path) + 1);
    return (struct tlog_module_range){module->start, module->end, search.is_binding,
                                      search.runs_teams};
}

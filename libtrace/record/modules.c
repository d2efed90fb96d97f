#include "libtrace/record/modules.h"

#include "libtrace/record/bindings.h"
#include "libtrace/record/module_catalog.h"
#include "libtrace/record/python.h"
#include "libtrace/record/run.h"
#include "libtrace/record/syscall_guard.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_MODULES = 2048 };

/* A refresh fills the list that is not in use, so a reader never has to wait for it. */
static struct list {
    size_t count;
    struct tlog_module modules[MOST_MODULES];
} lists[2];
static uint64_t refreshes;
static uint64_t unloads;

static enum tlog_module_kind kind_of(const char *path)
{
    static const char *const runtimes[] = {"libomp.so", "libomp-", "libiomp5", "libgomp.so",
                                           "libgomp-"};
    for (size_t index = 0; index < sizeof runtimes / sizeof *runtimes; index++)
        if (tlog_file_name_starts(path, runtimes[index]))
            return TLOG_MODULE_OPENMP;
    if (tlog_file_name_starts(path, "tlog-tracer-"))
        return TLOG_MODULE_TRACER;
    if (strstr(path, "/mpi4py/MPI."))
        return TLOG_MODULE_MPI4PY;
    /* libtlog.so has frames only where the compiler made no tail calls. */
    return tlog_is_fortran_binding(path) || tlog_file_name_starts(path, "libtlog.so")
               ? TLOG_MODULE_BINDING
               : TLOG_MODULE_PLAIN;
}

static struct tlog_module module_of(const struct dl_phdr_info *object)
{
    struct tlog_module module = {.start = UINT64_MAX, .kind = kind_of(object->dlpi_name)};
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        uint64_t address = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && address < module.start)
            module.start = address;
        if (segment->p_type == PT_LOAD && address + segment->p_memsz > module.end)
            module.end = address + segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module.unwind_table = (const uint8_t *)address;
    }
    return module;
}

__attribute__((no_sanitize("thread"))) static int add_to_list(struct dl_phdr_info *object,
                                                              size_t size, void *context)
{
    (void)size;
    struct list *list = context;
    list->modules[list->count] = module_of(object);
    return ++list->count == MOST_MODULES;
}

/* The loader's lock, which is held around this and may be taken again, keeps other writers out. */
__attribute__((no_sanitize("thread"))) static int refresh_locked(struct dl_phdr_info *first,
                                                                 size_t size, void *context)
{
    (void)size, (void)context;
    static uint64_t loads;
    if (first->dlpi_adds == loads && first->dlpi_subs == unloads)
        return 1;
    loads = first->dlpi_adds;
    struct list *spare = &lists[(refreshes + 1) % 2];
    spare->count = 0;
    dl_iterate_phdr(add_to_list, spare);
    if (tlog_run.facts.sample_period_ns && tlog_run_state() != TLOG_ENDED)
        tlog_catalog_refresh();
    __atomic_add_fetch(&refreshes, 1, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&unloads, first->dlpi_subs, __ATOMIC_ACQ_REL) != first->dlpi_subs)
        tlog_run_changed();
    return 1;
}

void tlog_modules_refresh(void)
{
    uint64_t before = __atomic_load_n(&refreshes, __ATOMIC_ACQUIRE);
    dl_iterate_phdr(refresh_locked, NULL);
    if (__atomic_load_n(&refreshes, __ATOMIC_ACQUIRE) != before)
        tlog_python_find();
}

__attribute__((no_sanitize("thread"))) bool tlog_module_find(uint64_t address,
                                                             struct tlog_module *module)
{
    for (;;) {
        uint64_t version = __atomic_load_n(&refreshes, __ATOMIC_ACQUIRE);
        const struct list *list = &lists[version % 2];
        bool found = false;
        for (size_t index = 0; index < list->count && !found; index++) {
            found = address >= list->modules[index].start && address < list->modules[index].end;
            if (found)
                *module = list->modules[index];
        }
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__atomic_fetch_add(&refreshes, 0, __ATOMIC_SEQ_CST) == version)
            return found;
    }
}

uint64_t tlog_modules_unloads(void)
{
    return __atomic_load_n(&unloads, __ATOMIC_ACQUIRE);
}

static size_t aligned(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(struct tlog_module_payload *payload, const char *notes,
                          const ElfW(Phdr) * segment)
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + offset);
        size_t value = aligned(offset + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            note->n_descsz <= TLOG_MAX_BUILD_ID && value + note->n_descsz <= segment->p_memsz &&
            memcmp(note + 1, "GNU", 4) == 0) {
            memcpy(payload->rest, notes + value, note->n_descsz);
            payload->definition.build_id_size = note->n_descsz;
        }
        offset = aligned(value + note->n_descsz, alignment);
    }
}

/* The definition's `start` is the address to look for. */
static int describe_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct tlog_module_payload *payload = context;
    struct tlog_module module = module_of(object);
    if (payload->definition.start < module.start || payload->definition.start >= module.end)
        return 0;
    payload->definition = (struct tlog_module_definition){
        .start = module.start, .end = module.end, .bias = object->dlpi_addr};
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        if (segment->p_type == PT_NOTE)
            find_build_id(payload, (const char *)(object->dlpi_addr + segment->p_vaddr), segment);
    }
    snprintf(payload->rest + payload->definition.build_id_size, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

/* The dynamic loader's name is empty for the program, and may be relative to an earlier working
 * directory. */
static void find_absolute_path(uint64_t address, char *path)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;) {
        char *rest = NULL;
        uint64_t start = strtoull(line, &rest, 16);
        const char *name = strchr(line, '/');
        if (name && address >= start && address < strtoull(rest + 1, NULL, 16)) {
            snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, "\n"), name);
            break;
        }
    }
    free(line);
    fclose(maps);
}

size_t tlog_module_describe(uint64_t address, struct tlog_module_payload *payload)
{
    struct tlog_module_definition *module = &payload->definition;
    module->start = address;
    if (!dl_iterate_phdr(describe_object, payload))
        return 0;

    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    char *path = payload->rest + module->build_id_size;
    if (*path != '/')
        find_absolute_path(address, path);
    struct stat file;
    if (stat(path, &file) == 0) {
        module->file_size = (uint64_t)file.st_size;
        module->modified_ns = file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
    }
    tlog_syscall_guard_end(&guard);
    return sizeof *module + module->build_id_size + strlen(path) + 1;
}

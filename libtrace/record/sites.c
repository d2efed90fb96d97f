#include "libtrace/record/sites.h"

#include "libtrace/record/hash.h"
#include "libtrace/record/shield.h"
#include "libtrace/record/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

/* Frames between the unwinder and the program: ours, and those of a language binding. */
enum { MAX_OWN_FRAMES = 13, USUAL_OWN_FRAMES = 8 };

static int (*unwind)(void **frames, int size);

void tlog_sites_refresh(struct tlog_thread *thread)
{
    uint64_t count = tlog_modules_unloads();
    if (thread->sites.unloads == count)
        return;
    if (thread->sites.module_count > 0) {
        memset(thread->shapes, 0, TLOG_SHAPE_SLOTS * sizeof *thread->shapes);
        memset(&thread->sites, 0, sizeof thread->sites);
        thread->shapes_version++;
        thread->ring.polls.end = NULL;
    }
    thread->sites.unloads = count;
}

/* Linked, libunwind would replace the unwinder that the program's exceptions rely on. */
static void load_unwinder(void)
{
    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (library)
        unwind = (int (*)(void **, int))dlsym(library, "unw_backtrace");
    if (!unwind) {
        dlerror();
        unwind = backtrace;
    }
    tlog_shield_lower(&shield);
}

/* Makes sure that the log defines the module of an address. */
static struct tlog_module note_module(struct tlog_thread *thread, uint64_t address)
{
    struct tlog_sites *sites = &thread->sites;
    for (unsigned index = 0; index < sites->module_count && index < TLOG_KNOWN_MODULES; index++)
        if (address >= sites->modules[index].start && address < sites->modules[index].end)
            return sites->modules[index];
    struct tlog_module range = {.start = address, .end = address + 1};
    tlog_modules_refresh();
    struct tlog_module_payload *payload = malloc(sizeof *payload);
    size_t size =
        payload && tlog_module_find(address, &range) ? tlog_module_describe(address, payload) : 0;
    if (size)
        tlog_ring_define(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_MODULE}, payload,
                         size, NULL, 0);
    free(payload);
    sites->modules[sites->module_count++ % TLOG_KNOWN_MODULES] = range;
    return range;
}

void tlog_site_note(struct tlog_thread *thread, uint64_t address)
{
    note_module(thread, address);
}

static uint64_t define_path(struct tlog_thread *thread, void *const *frames, int count)
{
    uint64_t id = 0;
    for (int index = 0; index < count; index++)
        id = tlog_hash(id, (uintptr_t)frames[index]);
    id = tlog_hash(id, thread->sites.unloads) | TLOG_SITE_IS_PATH;
    uint64_t *known = &thread->sites.paths[id % TLOG_KNOWN_PATHS];
    if (*known != id) {
        *known = id;
        for (int index = 0; index < count; index++)
            note_module(thread, (uintptr_t)frames[index]);
        tlog_ring_define(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_CALL_PATH}, &id,
                         sizeof id, frames, (size_t)count * sizeof *frames);
    }
    return id;
}

/* Returns the index of the program's innermost frame, or `count`. */
static int find_caller(struct tlog_thread *thread, void *const *frames, int count,
                       uint64_t return_address)
{
    int index = 0;
    while (index < count && (uintptr_t)frames[index] != return_address)
        index++;
    while (index < count &&
           note_module(thread, (uintptr_t)frames[index]).kind == TLOG_MODULE_BINDING)
        index++;
    return index;
}

/* The last call of a region or task may have become a jump, which returns into the runtime. Its
 * directive is the nearest line that is known. */
static uint64_t site_of_directive(struct tlog_thread *thread)
{
    const struct tlog_openmp_thread *own = &thread->openmp;
    for (uint32_t depth = own->depth; depth > 0; depth--) {
        const struct tlog_openmp_frame *open = &own->frames[depth];
        if ((open->construct == TLOG_CONSTRUCT_TEAM || open->construct == TLOG_CONSTRUCT_TASK) &&
            open->site) {
            note_module(thread, open->site);
            return open->site;
        }
    }
    return 0;
}

uint64_t tlog_site_resolve(struct tlog_thread *thread, uint64_t return_address)
{
    int depth = (int)tlog_run.settings.call_path;
    struct tlog_module module = note_module(thread, return_address);
    bool is_binding = module.kind == TLOG_MODULE_BINDING;
    if (module.kind >= TLOG_MODULE_OPENMP)
        return site_of_directive(thread);
    if (!is_binding && depth <= 1)
        return return_address;

    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load_unwinder);
    int saved_errno = errno;
    void *frames[MAX_OWN_FRAMES + TLOG_MAX_CALL_PATH];
    int count = unwind(frames, depth > 1 ? MAX_OWN_FRAMES + depth : USUAL_OWN_FRAMES);
    int caller = find_caller(thread, frames, count, return_address);
    if (caller == count && count == USUAL_OWN_FRAMES) {
        count = unwind(frames, MAX_OWN_FRAMES);
        caller = find_caller(thread, frames, count, return_address);
    }
    errno = saved_errno;
    if (caller == count)
        return is_binding ? 0 : return_address;
    if (depth <= 1)
        return (uintptr_t)frames[caller];
    return define_path(thread, frames + caller, count - caller < depth ? count - caller : depth);
}

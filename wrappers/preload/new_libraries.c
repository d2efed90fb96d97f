#include "wrappers/preload/new_libraries.h"

#include "wrappers/preload/loader.h"
#include "wrappers/preload/mpi_imports.h"
#include "wrappers/preload/mpi_library.h"

#include <errno.h>

static size_t loaded_at_start;

size_t tlog_loaded_at_start(void)
{
    return loaded_at_start;
}

/* The loader's lock, which is held around this, guards the static variables. */
static int examine_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    static unsigned long long seen_loads, seen_unloads;
    static size_t seen_objects; /* new ones come last */
    size_t *index = context;
    if (*index == 0) {
        if (info->dlpi_adds == seen_loads)
            return 1;
        if (tlog_mpi_library_refresh() || info->dlpi_subs != seen_unloads)
            seen_objects = 0;
        seen_loads = info->dlpi_adds;
        seen_unloads = info->dlpi_subs;
        const struct tlog_tracer *tracer = tlog_loaded_tracer();
        if (tracer)
            tracer->refresh_modules();
    }
    if ((*index)++ == seen_objects) {
        seen_objects++;
        struct tlog_object object = tlog_object_of(info);
        tlog_bind_mpi_imports(&object);
    }
    return 0;
}

__attribute__((constructor)) void tlog_examine_new_libraries(void)
{
    int saved_errno = errno;
    size_t objects = 0;
    dl_iterate_phdr(examine_object, &objects);
    if (loaded_at_start == 0)
        loaded_at_start = objects;
    const struct tlog_tracer *tracer = tlog_loaded_tracer();
    if (tracer && objects > 0)
        tracer->new_libraries(loaded_at_start);
    errno = saved_errno;
}

/* The start-up code of every library calls this hook of gprof's, if there is one, once it has been
 * relocated. A wrapper around dlopen would instead change where dlopen searches. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
TLOG_EXPORT void __gmon_start__(void)
{
    tlog_examine_new_libraries();
}

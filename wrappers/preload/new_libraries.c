/* MPI's Fortran libraries call PMPI_* directly, so their slots for those functions are pointed at
 * our entry points. The tracer does the like for the callers of libgomp. */
#include "wrappers/preload/new_libraries.h"

#include "libtrace/record/bindings.h"
#include "wrappers/preload/entries.h"
#include "wrappers/preload/loader.h"
#include "wrappers/preload/objects.h"

#include <errno.h>

static size_t loaded_at_start;

size_t tlog_loaded_at_start(void)
{
    return loaded_at_start;
}

static void redirect_import(const struct tlog_object *object, const char *name,
                            tlog_any_function **slot, void *context)
{
    (void)context;
    tlog_any_function *entry = *name == 'P' ? tlog_find_entry(name + 1) : NULL;
    if (entry)
        tlog_object_redirect(object, slot, entry);
}

/* The loader's lock, which is held around this, guards the static variable. */
static int examine_object(struct dl_phdr_info *info, size_t size, void *examined)
{
    (void)size;
    static unsigned long long seen_loads;
    if (*(size_t *)examined == 0) {
        if (info->dlpi_adds == seen_loads)
            return 1;
        seen_loads = info->dlpi_adds;
        const struct tlog_tracer *tracer = tlog_loaded_tracer();
        if (tracer)
            tracer->refresh_modules();
    }
    ++*(size_t *)examined;
    if (tlog_is_fortran_binding(info->dlpi_name)) {
        struct tlog_object object = tlog_object_of(info);
        tlog_object_visit_imports(&object, redirect_import, NULL);
    }
    return 0;
}

__attribute__((constructor)) static void examine_new_libraries(void)
{
    int saved_errno = errno;
    size_t examined = 0;
    dl_iterate_phdr(examine_object, &examined);
    if (loaded_at_start == 0)
        loaded_at_start = examined;
    const struct tlog_tracer *tracer = tlog_loaded_tracer();
    if (tracer && examined > 0)
        tracer->new_libraries(loaded_at_start);
    errno = saved_errno;
}

/* The start-up code of every library calls this hook of gprof's, if there is one, once it has been
 * relocated. A wrapper around dlopen would instead change where dlopen searches. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
TLOG_EXPORT void __gmon_start__(void)
{
    examine_new_libraries();
}

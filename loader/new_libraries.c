#include "loader/new_libraries.h"

#include "loader/loader.h"
#include "loader/mpi_imports.h"
#include "loader/mpi_library.h"

#include <errno.h>

static size_t loaded_at_start;

size_t tlog_loaded_at_start(void)
{
    return loaded_at_start;
}

bool tlog_was_loaded_at_start(size_t index)
{
    /* They are not counted until the first examination ends. */
    return loaded_at_start == 0 || index < loaded_at_start;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

static int bind_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    size_t *to_skip = context;
    if (*to_skip > 0) {
        --*to_skip;
        return 0;
    }
    struct tlog_object object = tlog_object_of(info);
    tlog_bind_mpi_imports(&object);
    return 0;
}

/* The loader's lock, which is held around this and may be taken again, guards the static variable.
 */
static int examine_locked(struct dl_phdr_info *first, size_t size, void *context)
{
    (void)size;
    static unsigned long long seen_loads;
    size_t *objects = context, loads = first->dlpi_adds - seen_loads;
    if (loads == 0)
        return 1;
    seen_loads = first->dlpi_adds;
    const struct tlog_tracer *tracer = tlog_loaded_tracer();
    if (tracer)
        tracer->refresh_modules();
    dl_iterate_phdr(count_object, objects);
    /* New objects come last, but a new MPI concerns all. */
    size_t to_skip = tlog_mpi_library_refresh() || loads > *objects ? 0 : *objects - loads;
    dl_iterate_phdr(bind_object, &to_skip);
    return 1;
}

__attribute__((constructor)) void tlog_examine_new_libraries(void)
{
    int saved_errno = errno;
    size_t objects = 0;
    dl_iterate_phdr(examine_locked, &objects);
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

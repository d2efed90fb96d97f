/* Points the slots through which programs and libraries call libgomp at our wrappers.
 *
 * libtlog.so does not define these functions. That would reach processes that never start MPI, let
 * the linker drop libgomp, and lose which copy of it each caller was bound to. */
#include "loader/objects.h"
#include "openmp/openmp.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct pass {
    unsigned long long loads; /* of the process, when none was under way */
    size_t loaded_at_start;
    size_t index; /* of the object at hand */
    enum tlog_openmp_gap gap;
    bool is_trial; /* nothing is changed */
    bool failed;   /* for the object at hand */
};

/* Finds the object that holds an address, or else those that define a name. */
struct search {
    const void *address;
    const char *name;
    struct tlog_object first;
    size_t found;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct tlog_object object = tlog_object_of(info);
    bool fits = search->address ? tlog_object_holds(&object, search->address)
                                : tlog_object_function(&object, search->name) != NULL;
    if (fits && search->found++ == 0)
        search->first = object;
    return 0;
}

/* It has libgomp's functions too, but tells of them through the tool interface. */
static bool is_llvm_runtime(const struct tlog_object *object)
{
    return tlog_object_function(object, "__kmpc_fork_call") != NULL;
}

static struct tlog_gomp_target target_in(const struct tlog_object *library,
                                         tlog_any_function *function)
{
#define QUERY(name) (tlog_gomp_query *)tlog_object_function(library, "omp_get_" #name)
    return (struct tlog_gomp_target){function,           QUERY(num_threads), QUERY(thread_num),
                                     QUERY(max_threads), QUERY(dynamic),     QUERY(thread_limit)};
#undef QUERY
}

static void redirect_import(const struct tlog_object *object, const struct tlog_slot *slot,
                            void *context)
{
    struct pass *pass = context;
    const char *name = slot->name;
    if (!slot->is_import || (strncmp(name, "GOMP_", strlen("GOMP_")) != 0 &&
                             strncmp(name, "omp_", strlen("omp_")) != 0))
        return;
    tlog_any_function *function = __atomic_load_n(slot->address, __ATOMIC_RELAXED);
    if (!function || tlog_gomp_is_own((const void *)function))
        return;
    /* Until its first call, a lazy slot leads back into its own object. */
    bool is_lazy = tlog_object_holds(object, (const void *)function);
    bool is_wrapped = tlog_gomp_is_wrapped(name);
    if (!is_lazy && !is_wrapped)
        return;
    struct search search = {.address = is_lazy ? NULL : (const void *)function, .name = name};
    dl_iterate_phdr(search_object, &search);
    if (search.found == 0)
        return;
    /* Objects loaded at the start bind to the first definition. For later ones we cannot tell which
     * of several they get. */
    if (search.found > 1 && pass->index >= pass->loaded_at_start) {
        pass->failed |= is_wrapped;
        return;
    }
    if (is_llvm_runtime(&search.first))
        return;
    /* The other lazy slots are bound too, or a runtime that comes later could take some. */
    if (is_lazy)
        function = tlog_object_function(&search.first, name);
    if (is_wrapped)
        function = tlog_gomp_wrapper(name, target_in(&search.first, function));
    pass->failed |= !function;
    if (function && !pass->is_trial)
        tlog_object_redirect(object, slot->address, function);
}

/* Wrapping only some of an object's calls would give wrong times, so a dry run comes first. */
static void redirect_object(const struct tlog_object *object, struct pass *pass)
{
    pass->failed = false;
    pass->is_trial = true;
    tlog_object_visit_slots(object, redirect_import, pass);
    pass->is_trial = false;
    if (pass->failed)
        pass->gap = TLOG_GAP_RUNTIME;
    else
        tlog_object_visit_slots(object, redirect_import, pass);
}

static bool will_ask_for_tool(const struct tlog_object *runtime)
{
    const char *wish = getenv("OMP_TOOL");
    return tlog_object_function(runtime, "ompt_start_tool") &&
           !(wish && strcasecmp(wish, "disabled") == 0);
}

/* The loader's lock, which is held around this, guards the static variables and the wrappers. */
static int examine_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    static unsigned long long seen_unloads;
    static size_t seen_objects; /* new ones come last */
    struct pass *pass = context;
    if (info->dlpi_adds != pass->loads)
        return 1;
    if (info->dlpi_subs != seen_unloads) {
        seen_unloads = info->dlpi_subs;
        seen_objects = 0;
    }
    if (pass->index == seen_objects) {
        seen_objects++;
        struct tlog_object object = tlog_object_of(info);
        if (!is_llvm_runtime(&object))
            redirect_object(&object, pass);
        else if (!will_ask_for_tool(&object))
            pass->gap = TLOG_GAP_RUNTIME;
    }
    pass->index++;
    return 0;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

enum tlog_openmp_gap tlog_gomp_redirect(size_t loaded_at_start)
{
    struct pass pass;
    do {
        pass = (struct pass){.loaded_at_start = loaded_at_start};
        dl_iterate_phdr(count_loads, &pass.loads);
        /* A library that another thread is loading is listed before it is relocated. dladdr waits
         * until that is over. */
        Dl_info unused;
        dladdr((const void *)count_loads, &unused);
    } while (dl_iterate_phdr(examine_object, &pass) != 0);
    return pass.gap;
}

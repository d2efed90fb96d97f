#include "loader/loader.h"

#include "config.h"
#include "libtrace/record/say.h"
#include "loader/abis.h"
#include "loader/launcher.h"
#include "loader/mpi_library.h"
#include "loader/new_libraries.h"
#include "loader/ompt.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI_ERR_OTHER in MPICH, and a like error in the others. */
enum { NO_SUCH_FUNCTION = 15 };

static const struct tlog_tracer *tracer;
static bool has_seen_mpi_start;
static char module_folder[PATH_MAX + sizeof PACKAGE];

/* Now, as our name may be relative to a folder that the program is about to leave. */
__attribute__((constructor)) static void find_module_folder(void)
{
    int saved_errno = errno;
    Dl_info own;
    if (!*module_folder && dladdr(&tracer, &own) && realpath(own.dli_fname, module_folder)) {
        char *end = strrchr(module_folder, '/');
        memcpy(end + 1, PACKAGE, sizeof PACKAGE);
        /* In the build tree the modules stand beside us. */
        if (access(module_folder, F_OK) != 0)
            *end = '\0';
    }
    errno = saved_errno;
}

#define SAY_ONCE_A_JOB(...) (tlog_is_first_rank() ? tlog_say(__VA_ARGS__) : (void)0)

static const struct tlog_tracer *open_tracer(const char *library, const char *abi)
{
    /* The module is linked to no MPI, so that it takes the program's and never loads a second. */
    dlopen(library, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    void *module = tlog_open_module(module_folder, TLOG_TRACER_MODULE, abi);
    /* A program built with -pg takes the hook that tells us of new libraries. */
    if (module)
        tlog_examine_new_libraries();
    const struct tlog_tracer *found = module ? dlsym(module, TLOG_TRACER_SYMBOL) : NULL;
    const char *error = dlerror();
    if (found && strcmp(found->version, PACKAGE_VERSION) == 0)
        return found;
    SAY_ONCE_A_JOB("not tracing: this tlog has no working module for %s (%s). To add one, run "
                   "./configure MPICC=<the mpicc of that MPI> --prefix=<this installation> and "
                   "make install-mpi in the source of " PACKAGE_STRING ".",
                   library, found ? "it has one of another version" : error);
    return NULL;
}

static int take_first_object(struct dl_phdr_info *info, size_t size, void *object)
{
    (void)size;
    *(struct tlog_object *)object = tlog_object_of(info);
    return 1;
}

static void load(void)
{
    find_module_folder();
    const char *error = "its MPI has no profiling interface";
    /* The linker drops MPI from a program whose MPI calls we all supply. */
    if (!tlog_mpi_library() && !tlog_find_function("MPI_Init")) {
        struct tlog_object program = {0};
        dl_iterate_phdr(take_first_object, &program);
        tlog_open_mpi(module_folder, TLOG_TRACER_MODULE, tlog_object_run_path(&program), &error);
    }
    if (!tlog_mpi_library())
        tlog_examine_new_libraries();
    const struct tlog_object *library = tlog_mpi_library();
    const char *abi = library ? tlog_mpi_library_abi() : NULL;
    const struct tlog_tracer *found = abi ? open_tracer(library->name, abi) : NULL;
    if (!library)
        SAY_ONCE_A_JOB("not tracing %s: %s.", program_invocation_short_name, error);
    else if (!abi)
        SAY_ONCE_A_JOB("not tracing: %s has the ABI of neither MPICH, Open MPI nor MPI 5.",
                       library->name);
    if (found)
        found->new_libraries(tlog_loaded_at_start());
    __atomic_store_n(&tracer, found, __ATOMIC_RELEASE);
    tlog_ompt_notify_tracer();
}

const struct tlog_tracer *tlog_loaded_tracer(void)
{
    return __atomic_load_n(&tracer, __ATOMIC_ACQUIRE);
}

const struct tlog_tracer *tlog_load_tracer(void)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&loaded, load);
    errno = saved_errno;
    return tlog_loaded_tracer();
}

bool tlog_has_seen_mpi_start(void)
{
    return __atomic_load_n(&has_seen_mpi_start, __ATOMIC_RELAXED);
}

static int missing_function(void)
{
    tlog_say("the program called an MPI function that its MPI library does not have");
    return NO_SUCH_FUNCTION;
}

tlog_any_function *tlog_find_target(const struct tlog_entry *entry)
{
    const char *name = tlog_entry_name(entry);
    if (strncmp(name, "MPI_Init", strlen("MPI_Init")) == 0 || strcmp(name, "MPI_Session_init") == 0)
        __atomic_store_n(&has_seen_mpi_start, true, __ATOMIC_RELAXED);
    const struct tlog_tracer *loaded = tlog_load_tracer();
    if (!entry->real) {
        tlog_any_function *other = tlog_find_function(name);
        return other ? other : (tlog_any_function *)missing_function;
    }
    if (!loaded)
        return entry->real;
    for (const struct tlog_wrapper *wrapper = loaded->wrappers; wrapper->name; wrapper++)
        if (strcmp(wrapper->name, name) == 0)
            return wrapper->function;
    SAY_ONCE_A_JOB("%s is not traced, as tlog's module was built for an older MPI.", name);
    return entry->real;
}

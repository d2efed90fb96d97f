#include "wrappers/preload/loader.h"

#include "config.h"
#include "libtrace/record/bindings.h"
#include "libtrace/record/shield.h"
#include "wrappers/preload/new_libraries.h"
#include "wrappers/preload/ompt.h"
#include "wrappers/preload/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* MPI_ERR_OTHER in MPICH and a like error in Open MPI; the largest version string of either. */
enum { NO_SUCH_FUNCTION = 15, MAX_VERSION_STRING = 8192 };

static const struct tlog_tracer *tracer;
static char own_folder[PATH_MAX];

/* Now, as the name may be relative to a folder that the program is about to leave. */
__attribute__((constructor)) static void find_own_folder(void)
{
    int saved_errno = errno;
    if (!*own_folder && realpath(tlog_file_of(&tracer), own_folder))
        *strrchr(own_folder, '/') = '\0';
    errno = saved_errno;
}

/* Uses nothing that takes a handle. */
static const char *kind_of(const char *library)
{
    if (tlog_file_name_starts(library, "libmpi_abi"))
        return "the standard ABI";
    if (tlog_find_symbol("ompi_mpi_comm_world"))
        return "openmpi";
    static char version[MAX_VERSION_STRING];
    int length = 0;
    int (*get_version)(char *, int *) = tlog_find_symbol("PMPI_Get_library_version");
    if (get_version && get_version(version, &length) == 0 &&
        (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI")))
        return "mpich";
    return "an unknown MPI";
}

const char *tlog_launcher_rank(void)
{
    static const char *const names[] = {"PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK",
                                        "SLURM_PROCID"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        const char *rank = getenv(names[index]);
        if (rank)
            return rank;
    }
    return NULL;
}

static bool speaks_for_the_job(void)
{
    const char *rank = tlog_launcher_rank();
    return !rank || strcmp(rank, "0") == 0;
}

static void *open_module(void)
{
    char path[PATH_MAX + 64];
    find_own_folder();
    snprintf(path, sizeof path, "%s/" PACKAGE "/" TLOG_TRACER_MODULE, own_folder);
    /* In the build tree it stands beside us. */
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/" TLOG_TRACER_MODULE, own_folder);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static void load(void)
{
    /* The linker drops MPI from a program whose MPI calls we all supply. */
    if (!tlog_find_symbol("MPI_Init"))
        dlopen(TLOG_MPI_LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    const char *library = tlog_file_of(tlog_find_symbol("PMPI_Init"));
    const char *kind = kind_of(library);
    if (strcmp(kind, TLOG_MPI_KIND) != 0) {
        if (speaks_for_the_job())
            tlog_say("not tracing: this tlog was built for " TLOG_MPI_KIND ", but the program uses "
                     "%s (%s). Build tlog with ./configure MPICC=<the mpicc of that MPI>.",
                     kind, *library ? library : "no profiling interface");
        return;
    }
    /* The module is linked to no MPI, so that it takes the program's and never loads a second. */
    dlopen(library, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    void *module = open_module();
    const struct tlog_tracer *found = module ? dlsym(module, TLOG_TRACER_SYMBOL) : NULL;
    const char *error = dlerror();
    if (!found && speaks_for_the_job())
        tlog_say("not tracing: %s. Is tlog installed whole?", error);
    if (found)
        found->new_libraries(tlog_loaded_at_start());
    __atomic_store_n(&tracer, found, __ATOMIC_RELEASE);
    tlog_ompt_hand_over();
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

static int missing_function(void)
{
    tlog_say("the program called an MPI function that its MPI library does not have");
    return NO_SUCH_FUNCTION;
}

tlog_any_function *tlog_find_target(int index, const char *name)
{
    char profiling_name[64];
    snprintf(profiling_name, sizeof profiling_name, "P%s", name);
    int saved_errno = errno;
    const struct tlog_tracer *loaded = tlog_load_tracer();
    tlog_any_function *target = loaded && tlog_find_symbol(profiling_name)
                                    ? loaded->wrappers[index]
                                    : (tlog_any_function *)tlog_find_symbol(name);
    errno = saved_errno;
    return target ? target : (tlog_any_function *)missing_function;
}

#include "loader/abis.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ABI_COUNT = 3, MOST_NAMES = 2 };

static const struct abi {
    const char *name;
    const char *libraries[MOST_NAMES];
} abis[ABI_COUNT] = {
    {TLOG_ABI_MPICH, {"libmpi.so.12", "libmpich.so.12"}},
    {TLOG_ABI_OPENMPI, {"libmpi.so.40"}},
    {TLOG_ABI_STANDARD, {"libmpi_abi.so.1"}},
};

/* Open MPI's launcher and MPICH's Hydra start no rank of the other kind. */
static bool suits_launcher(const struct abi *abi)
{
    if (getenv("OMPI_COMM_WORLD_RANK"))
        return strcmp(abi->name, TLOG_ABI_MPICH) != 0;
    return !getenv("MPI_LOCALNRANKS") || strcmp(abi->name, TLOG_ABI_OPENMPI) != 0;
}

static void module_path(char *path, const char *folder, const char *name, const char *abi)
{
    snprintf(path, PATH_MAX, "%s/tlog-%s-%s.so", folder, name, abi);
}

/* An empty folder leaves the search to the loader. */
static bool open_library_in(const char *folder, size_t length, const struct abi *abi)
{
    for (int index = 0; index < MOST_NAMES && abi->libraries[index]; index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folder, length ? "/" : "",
                 abi->libraries[index]);
        if (dlopen(path, RTLD_LAZY | RTLD_GLOBAL))
            return true;
    }
    return false;
}

/* `make install` leaves a link to the library that configure found. */
static bool open_configured_library(const char *folder, const struct abi *abi)
{
    char link[PATH_MAX], path[PATH_MAX];
    snprintf(link, sizeof link, "%s/mpi-%s", folder, abi->name);
    /* By its true name, as it may find its own libraries relative to that. */
    return realpath(link, path) && dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
}

/* In the order in which the loader would search for a program that mpicc has linked. */
static const char *open_any(const char *folder, const char *run_path, const struct abi **candidates,
                            int count)
{
    const char *const lists[] = {getenv("TLOG_MPI_PATH"), getenv("LD_LIBRARY_PATH"), run_path};
    for (size_t which = 0; which < sizeof lists / sizeof *lists; which++)
        for (const char *list = lists[which]; list && *list;) {
            size_t length = strcspn(list, ":");
            for (int index = 0; index < count && length > 0; index++)
                if (open_library_in(list, length, candidates[index]))
                    return candidates[index]->name;
            list += length + (list[length] == ':');
        }
    for (int index = 0; index < count; index++)
        if (open_configured_library(folder, candidates[index]))
            return candidates[index]->name;
    for (int index = 0; index < count; index++)
        if (open_library_in("", 0, candidates[index]))
            return candidates[index]->name;
    return NULL;
}

const char *tlog_open_mpi(const char *folder, const char *name, const char *run_path,
                          const char **error)
{
    const struct abi *candidates[ABI_COUNT];
    int count = 0;
    for (const struct abi *abi = abis; abi < abis + ABI_COUNT; abi++) {
        char path[PATH_MAX];
        module_path(path, folder, name, abi->name);
        if (suits_launcher(abi) && access(path, F_OK) == 0)
            candidates[count++] = abi;
    }
    const char *opened = open_any(folder, run_path, candidates, count);
    dlerror();
    if (!opened)
        *error = count == 0 ? "this tlog has no module for the launcher's MPI; add one with "
                              "./configure MPICC=<its mpicc> and make install-mpi"
                            : "found no MPI library; set TLOG_MPI_PATH to its folder";
    return opened;
}

void *tlog_open_module(const char *folder, const char *name, const char *abi)
{
    char path[PATH_MAX];
    module_path(path, folder, name, abi);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

void *tlog_open_with_mpi(const char *folder, const char *name, const char **error)
{
    const char *abi = tlog_open_mpi(folder, name, NULL, error);
    void *module = abi ? tlog_open_module(folder, name, abi) : NULL;
    if (abi && !module)
        *error = dlerror();
    return module;
}

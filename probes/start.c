/* Loads the job's MPI and the probes that were built for its ABI, and runs the one named PROBE. */
#include "loader/abis.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    char folder[PATH_MAX];
    const char *error = "cannot read /proc/self/exe";
    void *module = NULL;
    if (realpath("/proc/self/exe", folder)) {
        *strrchr(folder, '/') = '\0';
        module = tlog_open_with_mpi(folder, "probes", &error);
    }
    int (*probe)(int, char **) = module ? (int (*)(int, char **))dlsym(module, PROBE) : NULL;
    if (probe)
        return probe(argc, argv);
    fprintf(stderr, "tlog: cannot start the probe: %s\n", module ? dlerror() : error);
    return EXIT_FAILURE;
}

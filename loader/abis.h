/* The binary interfaces of MPI, and the modules that an installation has for each. */
#ifndef TLOG_LOADER_ABIS_H
#define TLOG_LOADER_ABIS_H

#ifdef __cplusplus
extern "C" {
#endif

/* As they stand in the names of modules: tlog-NAME-ABI.so. */
#define TLOG_ABI_MPICH "mpich"
#define TLOG_ABI_OPENMPI "openmpi"
#define TLOG_ABI_STANDARD "mpiabi"

/* Loads, into the global scope, the MPI that the environment points to, among those for which
 * `folder` has the module `name`. `run_path` is the program's, or NULL. Returns the ABI; or NULL,
 * and a text that lasts. */
const char *tlog_open_mpi(const char *folder, const char *name, const char *run_path,
                          const char **error);
/* The handle of a module whose MPI is loaded, or NULL with the reason in dlerror(). */
void *tlog_open_module(const char *folder, const char *name, const char *abi);
/* Both, for a program that is linked to no MPI. */
void *tlog_open_with_mpi(const char *folder, const char *name, const char **error);

#ifdef __cplusplus
}
#endif

#endif

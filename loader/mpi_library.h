/* Finds the program's MPI among the loaded objects, whatever its scope, and makes its symbols lead
 * to our entry points. So dlsym on its handle finds those too. */
#ifndef TLOG_LOADER_MPI_LIBRARY_H
#define TLOG_LOADER_MPI_LIBRARY_H

#include "loader/objects.h"

/* Needs the loader's lock. Returns whether the library is a new one. */
bool tlog_mpi_library_refresh(void);
/* NULL if there is none. */
const struct tlog_object *tlog_mpi_library(void);
/* Its ABI, as loader/abis.h names them, or NULL if it is none of those. */
const char *tlog_mpi_library_abi(void);

bool tlog_is_mpi_library(const struct tlog_object *object);
bool tlog_is_libtlog(const struct tlog_object *object);
/* The first definition in any library other than libtlog.so, or NULL. */
tlog_any_function *tlog_find_function(const char *name);
/* The same among the libraries loaded after the start, while none of them is a real MPI. */
tlog_any_function *tlog_find_stub_function(const char *name);

#endif

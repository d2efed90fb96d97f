/* Points an object's slots for MPI functions at our entry points, or past them. */
#ifndef TLOG_PRELOAD_MPI_IMPORTS_H
#define TLOG_PRELOAD_MPI_IMPORTS_H

#include "wrappers/preload/objects.h"

void tlog_bind_mpi_imports(const struct tlog_object *object);

#endif

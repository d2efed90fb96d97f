/* Points an object's GOT slots for MPI functions at our entry points, or straight at MPI. */
#ifndef TLOG_LOADER_MPI_IMPORTS_H
#define TLOG_LOADER_MPI_IMPORTS_H

#include "loader/objects.h"

void tlog_bind_mpi_imports(const struct tlog_object *object);

#endif

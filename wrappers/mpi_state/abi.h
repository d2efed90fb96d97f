/* <mpi.h> for the tracer's modules. One module serves old and new libraries of its ABI, whichever
 * header it was built with. So what came after MPI 3.1 is declared here, and imported weakly. */
#ifndef TLOG_WRAPPERS_ABI_H
#define TLOG_WRAPPERS_ABI_H

#include <mpi.h>

/* No Open MPI before 6 has the functions that end in _c, which are a third of all wrappers. */
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 6
#define TLOG_LARGE_COUNTS 0
#else
#define TLOG_LARGE_COUNTS 1
#endif

#ifndef MPI_SESSION_NULL
typedef MPI_Comm MPI_Session;
#endif

/* NOLINTBEGIN(readability-redundant-declaration) */
#define TLOG_WEAK __attribute__((weak))
TLOG_WEAK int PMPI_Session_init(MPI_Info, MPI_Errhandler, MPI_Session *);
TLOG_WEAK int PMPI_Session_finalize(MPI_Session *);
TLOG_WEAK int PMPI_Group_from_session_pset(MPI_Session, const char *, MPI_Group *);
TLOG_WEAK int PMPI_Type_get_envelope_c(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *,
                                       MPI_Count *, int *);
TLOG_WEAK int PMPI_Type_get_contents_c(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count,
                                       int *, MPI_Aint *, MPI_Count *, MPI_Datatype *);
/* NOLINTEND(readability-redundant-declaration) */

#endif

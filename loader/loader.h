/* Loads the tracer when the program first calls MPI, choosing the module for that MPI's ABI. */
#ifndef TLOG_LOADER_LOADER_H
#define TLOG_LOADER_LOADER_H

#include "loader/entries.h"

/* Where an entry point leads: to its wrapper, or else to what the program would have called. */
tlog_any_function *tlog_find_target(const struct tlog_entry *entry);
/* NULL, after one warning, where the program cannot be traced. */
const struct tlog_tracer *tlog_load_tracer(void);
/* NULL until it has been loaded. */
const struct tlog_tracer *tlog_loaded_tracer(void);
bool tlog_has_seen_mpi_start(void);

#endif

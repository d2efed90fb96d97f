/* Loads the tracer when the program first calls MPI, if that MPI is the one it was built for. */
#ifndef TLOG_PRELOAD_LOADER_H
#define TLOG_PRELOAD_LOADER_H

#include "wrappers/tracer.h"

/* Where an entry point leads: to its wrapper, or else to what the program would have called. */
tlog_any_function *tlog_find_target(int index, const char *name);
/* NULL, after one warning, where the program cannot be traced. */
const struct tlog_tracer *tlog_load_tracer(void);
/* NULL until it has been loaded. */
const struct tlog_tracer *tlog_loaded_tracer(void);
/* Without MPI there is no rank to ask for, but launchers leave one in the environment. */
const char *tlog_launcher_rank(void);

#endif

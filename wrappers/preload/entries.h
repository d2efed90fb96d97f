/* The MPI functions that libtlog.so exports. */
#ifndef TLOG_PRELOAD_ENTRIES_H
#define TLOG_PRELOAD_ENTRIES_H

#include "wrappers/tracer.h"

/* Our entry point of that name, or NULL. */
tlog_any_function *tlog_find_entry(const char *name);

#endif

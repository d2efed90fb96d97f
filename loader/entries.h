/* The entry points of libtlog.so, two for each MPI function that is traced.
 *
 *   program -> exported -> [another PMPI tool] -> traced -> wrapper -> real
 *
 * Where there is no other tool, the exported one leads straight to the wrapper. */
#ifndef TLOG_LOADER_ENTRIES_H
#define TLOG_LOADER_ENTRIES_H

#include "loader/tracer.h"
#include "wrappers/generated/entries.h"

#include <stdbool.h>

struct tlog_entry {
    tlog_any_function *exported_target;
    tlog_any_function *traced_target;
    tlog_any_function *exported;
    tlog_any_function *traced;
    tlog_any_function *real; /* MPI's own, or NULL if it has none or is not loaded */
    bool has_other_tool;
    bool has_moved_pmpi; /* MPI's symbol for the PMPI name leads to `traced` too */
    char profiling_name[38];
};

extern struct tlog_entry tlog_entries[TLOG_ENTRY_COUNT] __attribute__((visibility("hidden")));

static inline const char *tlog_entry_name(const struct tlog_entry *entry)
{
    return entry->profiling_name + 1;
}

/* The entry with that MPI or PMPI name, or NULL. */
struct tlog_entry *tlog_find_entry(const char *name);

#endif

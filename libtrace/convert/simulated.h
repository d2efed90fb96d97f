/* Completes an archive whose events come from a simulation, not from raw logs. */
#ifndef TLOG_CONVERT_SIMULATED_H
#define TLOG_CONVERT_SIMULATED_H

#include "libtrace/convert/definitions.h"
#include "libtrace/convert/staging.h"

struct simulated_run {
    const char *program;
    uint32_t ranks;
    const uint32_t *threads; /* of each rank */
    const uint64_t *events;  /* of each thread, in the order of the ranks */
    int64_t length;
    bool is_whole;
    bool is_call_path_set;
};

/* The event files are in the staging folder, and refer to `definitions` by its own ids. */
bool archive_finish_simulated(const struct simulated_run *run, struct definitions *definitions,
                              struct staging *staging, struct failure *failure);

#endif

/* Describes the program and its libraries in a log, so that addresses can be resolved later. */
#ifndef TLOG_RECORD_MODULES_H
#define TLOG_RECORD_MODULES_H

#include "libtrace/record/ring.h"

struct tlog_module_range {
    uint64_t start;
    uint64_t end;
    bool is_binding; /* its frames stand between the program and a wrapper */
    bool runs_teams; /* it calls the bodies of OpenMP's regions and tasks */
};

/* For an address in no module, such as generated code, the range is that address alone. */
struct tlog_module_range tlog_module_define(struct tlog_ring *ring, uint64_t address);

#endif

/* The program and its libraries, as they are loaded. */
#ifndef TLOG_RECORD_MODULES_H
#define TLOG_RECORD_MODULES_H

#include "libtrace/format/records.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum tlog_module_kind {
    TLOG_MODULE_PLAIN,
    TLOG_MODULE_MPI4PY,  /* a binding too, but only where Python's frames can be read */
    TLOG_MODULE_BINDING, /* its frames stand between the program and a wrapper */
    TLOG_MODULE_OPENMP,  /* it calls the bodies of parallel regions and tasks */
    TLOG_MODULE_TRACER,
};

struct tlog_module {
    uint64_t start;
    uint64_t end;
    const uint8_t *unwind_table; /* .eh_frame_hdr, or NULL */
    enum tlog_module_kind kind;
};

/* Looks for new and unloaded libraries, which is quick if there are none. Takes the loader's lock.
 */
void tlog_modules_refresh(void);

/* These two tell what the latest refresh saw. A signal handler may call them. */
bool tlog_module_find(uint64_t address, struct tlog_module *module);
/* Goes up when a library is unloaded, as a new one may then take its addresses. */
uint64_t tlog_modules_unloads(void);

enum { TLOG_MAX_BUILD_ID = 64 };

/* The payload of a TLOG_RECORD_MODULE, from which addresses are resolved later. */
struct tlog_module_payload {
    struct tlog_module_definition definition;
    char rest[TLOG_MAX_BUILD_ID + PATH_MAX]; /* the build id, then the path */
};

/* Returns the payload's size, or 0 for an address in no module, such as generated code. */
size_t tlog_module_describe(uint64_t address, struct tlog_module_payload *payload);

#endif

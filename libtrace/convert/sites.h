/* Turns the return addresses and call paths of one log into definitions. */
#ifndef TLOG_CONVERT_SITES_H
#define TLOG_CONVERT_SITES_H

#include "libtrace/convert/definitions.h"
#include "libtrace/convert/symbols.h"

/* Either may be NO_ID. */
struct site {
    uint32_t place;
    uint32_t call_path;
};

struct sites {
    struct symbols *symbols;
    struct definitions *definitions;
    struct bytes modules;
    struct table paths; /* by id; each owns its addresses, which end in a 0 */
    struct table known; /* by a shape's site; each owns its struct site */
    bool failed;        /* memory ran out */
};

/* These take a definition's payload, and return false if it is damaged. */
bool sites_define_module(struct sites *sites, struct cursor payload);
bool sites_define_path(struct sites *sites, struct cursor payload);

struct site sites_resolve(struct sites *sites, uint64_t site);
void sites_free(struct sites *sites);

#endif

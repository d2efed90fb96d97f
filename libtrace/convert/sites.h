/* Turns the return addresses, call paths and sampled stacks of one log into definitions. */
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
    struct table paths;         /* by id; each owns its addresses */
    struct table known;         /* by a shape's site; each owns its struct site */
    struct table addresses;     /* each owns the regions and sites there */
    struct table script_frames; /* likewise, by pseudo-address */
    size_t path_text_size;
    bool failed; /* memory ran out */
};

/* These take a definition's payload, and return false if it is damaged. */
bool sites_define_module(struct sites *sites, struct cursor payload);
bool sites_define_path(struct sites *sites, struct cursor payload, bool cut_short);

/* Lets a pseudo-address, which has bit 62 set, stand in stacks for a line of an interpreted
 * function. It must come before the first use of a stack that holds it. */
void sites_define_script_frame(struct sites *sites, uint64_t address, const char *function,
                               const char *file, uint32_t line);

enum {
    STACK_CUT_SHORT = 1,   /* its outermost frames are missing */
    STACK_INTERRUPTED = 2, /* its first address is an instruction's, not a return address */
};

/* The calling context of a stack, innermost address first; NO_ID if it is empty. */
uint32_t sites_context(struct sites *sites, const uint64_t *addresses, uint32_t count,
                       unsigned stack_flags);

/* Lists the address in the symbols, without looking it up. */
void sites_add_address(struct sites *sites, uint64_t return_address);

struct site sites_resolve(struct sites *sites, uint64_t site);
void sites_free(struct sites *sites);

#endif

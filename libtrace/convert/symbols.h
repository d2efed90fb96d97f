/* Finds the functions and lines at an address in a program or library, once for each address. */
#ifndef TLOG_CONVERT_SYMBOLS_H
#define TLOG_CONVERT_SYMBOLS_H

#include "libtrace/convert/bytes.h"
#include "libtrace/convert/no_line.h"
#include "libtrace/convert/table.h"
#include "libtrace/format/records.h"

#include <pthread.h>

/* It starts as zeros. Threads may share it. */
struct symbols {
    pthread_mutex_t lock;
    struct table binaries;
    struct table places; /* by place_key; each owns its place, once that is looked up */
    struct table texts;
    uint32_t open_binaries;
    bool notes_lookups;
    struct bytes lookups; /* if so, binary_lookup() of each binary when it was added */
};

struct place_key {
    uint64_t binary;
    uint64_t address;
};

struct source_frame {
    const char *function;      /* without a symbol, binary+0xSTART or else the binary's name */
    const char *function_file; /* where it is declared; may be empty */
    const char *file;          /* without a line, function+0xOFFSET or else binary+0xOFFSET */
    uint32_t function_line;
    uint32_t line;
};

struct place {
    const char *module; /* the binary's path */
    enum no_line no_line;
    uint32_t count;
    struct source_frame frames[]; /* innermost first; all but the last are inlined */
};

/* Returns the binary's id, or NO_ID without memory. */
uint32_t symbols_add_binary(struct symbols *symbols, const struct tlog_module_definition *module,
                            const void *build_id, const char *path);

/* `address` is a return address, less the binary's bias. NULL without memory. */
const struct place *symbols_find(struct symbols *symbols, uint32_t binary, uint64_t address);

/* With notes_lookups, these tell whether names that were found earlier would be found again. */
void symbols_pack_lookups(struct symbols *symbols, struct bytes *to);
bool symbols_lookups_hold(struct symbols *symbols, struct cursor *packed);

/* The next two take no lock. */

/* Returns the id of its entry in `places`, or NO_ID without memory. It looks nothing up. */
uint32_t symbols_add_address(struct symbols *symbols, uint32_t binary, uint64_t address);
/* A copy that lasts until symbols_free. */
const char *symbols_keep(struct symbols *symbols, const char *text);

void symbols_free(struct symbols *symbols);

#endif

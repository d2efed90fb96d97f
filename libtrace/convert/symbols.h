/* Finds the source line of an address in a program or library, once for each address. */
#ifndef TLOG_CONVERT_SYMBOLS_H
#define TLOG_CONVERT_SYMBOLS_H

#include "libtrace/convert/table.h"
#include "libtrace/format/records.h"

struct symbols {
    struct table binaries;
    struct table places;
    uint32_t open_binaries;
};

struct place {
    uint32_t line; /* 0: `file` is function+0xOFFSET, or else binary+0xOFFSET */
    const char *file;
    const char *function; /* empty if it is unknown or part of `file` */
};

/* Returns the binary's id, or NO_ID without memory. */
uint32_t symbols_add_binary(struct symbols *symbols, const struct tlog_module_definition *module,
                            const void *build_id, const char *path);

/* `address` is a return address, less the binary's bias. NULL without memory. */
const struct place *symbols_find(struct symbols *symbols, uint32_t binary, uint64_t address);

void symbols_free(struct symbols *symbols);

#endif

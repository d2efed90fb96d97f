/* Finds an address's source line, and the functions that were inlined there, in DWARF. */
#ifndef TLOG_CONVERT_LINES_H
#define TLOG_CONVERT_LINES_H

#include "libtrace/convert/bytes.h"

#include <elfutils/libdwfl.h>

enum { MOST_INLINED = 64 };

struct lines {
    Dwarf *dwarf; /* NULL: the binary has no debug information */
    Dwarf_Addr bias;
    struct bytes units;
    struct bytes unit_ranges;
};

/* The texts last as long as the binary is open, and any may be NULL. */
struct source_line {
    const char *folder; /* that a relative `file` is in */
    const char *file;
    uint32_t line; /* 0: unknown */
};

struct scope {
    const char *function; /* mangled, if the compiler recorded that */
    struct source_line declared;
    struct source_line at;
};

void lines_read(struct lines *lines, Dwfl_Module *module);

/* Fills `scopes`, innermost first, so that all but the last are inlined. Returns their number,
 * which is 0 if the address's file was compiled without -g. A function's entry is in none of the
 * code that was inlined there. */
uint32_t lines_find(struct lines *lines, uint64_t address, bool is_entry,
                    struct scope scopes[MOST_INLINED]);

void lines_free(struct lines *lines);

#endif

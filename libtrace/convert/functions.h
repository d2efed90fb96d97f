/* Where the functions of a binary lie. libdw's own search reads every symbol for each address. */
#ifndef TLOG_CONVERT_FUNCTIONS_H
#define TLOG_CONVERT_FUNCTIONS_H

#include "libtrace/convert/bytes.h"

#include <elfutils/libdwfl.h>

struct functions {
    Dwfl_Module *module;
    struct bytes named;   /* ranges from the symbol table */
    struct bytes unnamed; /* ranges from the unwind table, which stripping leaves in place */
};

struct function {
    uint64_t start;     /* 0: no function is known there */
    const char *symbol; /* NULL if it has none */
};

void functions_read(struct functions *functions, Dwfl_Module *module);
struct function functions_find(const struct functions *functions, uint64_t address);
void functions_free(struct functions *functions);

#endif

/* The descriptions of modules, made as they are loaded, since a signal handler cannot make them. */
#ifndef TLOG_RECORD_MODULE_CATALOG_H
#define TLOG_RECORD_MODULE_CATALOG_H

#include "libtrace/record/modules.h"

enum { TLOG_CATALOG_SIZE = 4096 };

struct tlog_catalog_entry {
    uint64_t start;
    uint64_t end;
    uint64_t name_hash;
    const void *payload; /* of a TLOG_RECORD_MODULE */
    uint32_t size;
    uint32_t index;   /* below TLOG_CATALOG_SIZE */
    bool is_replaced; /* another module has taken its addresses */
};

/* Adds the modules that are new. Takes the loader's lock. */
void tlog_catalog_refresh(void);

/* A signal handler may call these. Entries are never freed. */
const struct tlog_catalog_entry *tlog_catalog_find(uint64_t address);
/* Goes up when addresses change their meaning. */
uint64_t tlog_catalog_replacements(void);

#endif

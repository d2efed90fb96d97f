/* Turns a return address into a site that the converter can name. */
#ifndef TLOG_RECORD_SITES_H
#define TLOG_RECORD_SITES_H

#include "libtrace/record/modules.h"

struct tlog_thread;

enum { TLOG_KNOWN_MODULES = 32, TLOG_KNOWN_PATHS = 1024 };

/* What a thread's log has defined already. */
struct tlog_sites {
    uint64_t unloads;
    unsigned module_count;
    struct tlog_module modules[TLOG_KNOWN_MODULES];
    uint64_t paths[TLOG_KNOWN_PATHS];
};

/* Skips the frames of MPI's language bindings, and takes a call path if the user asked for one. */
uint64_t tlog_site_resolve(struct tlog_thread *thread, uint64_t return_address);
/* For an address that is a site as it stands. */
void tlog_site_note(struct tlog_thread *thread, uint64_t address);
void tlog_sites_refresh(struct tlog_thread *thread);

#endif

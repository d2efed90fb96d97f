/* Finds out how this process was started, for the trace to tell. */
#ifndef TLOG_RECORD_DESCRIPTION_H
#define TLOG_RECORD_DESCRIPTION_H

#include "libtrace/format/description.h"

/* The command line and the label. From malloc, or NULL. `hash` gets a hash of both, never 0. */
struct tlog_description *tlog_describe_command(const char *label, uint64_t *hash);
/* Adds the working directory, and the variables that affect speed; never the others. */
void tlog_describe_environment(struct tlog_description *description);
void tlog_describe_processor(struct tlog_description *description);

#endif

/* The classic API's start and end, and its trace.log. */
#ifndef TLOG_WRAPPERS_CLASSIC_H
#define TLOG_WRAPPERS_CLASSIC_H

#include <stddef.h>

void tlog_classic_initialize(void);
void tlog_classic_set_path(const char *name, size_t length);
void tlog_classic_flush(void);
void tlog_classic_finalize(void);

/* In MPI_Finalize: returns when all ranks are there. Until then it joins in with any rank that is
 * in tlog_finalize, so that a call which only some ranks make does not hang. */
void tlog_classic_wait_for_all(void);

#endif

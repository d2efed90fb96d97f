/* What the system tells about this host, this process and its job. */
#ifndef TLOG_RECORD_HOST_H
#define TLOG_RECORD_HOST_H

#include "libtrace/format/liveness.h"

#include <stddef.h>

void tlog_host_name(char *name, size_t size);

/* Fills in the host, program, process and cores. */
void tlog_describe_process(struct tlog_rank_file *facts);
/* The most bytes that the process has had in memory, or 0. */
uint64_t tlog_peak_memory(void);
/* Fills in the time of day, with the kernel's bound for its error. */
void tlog_describe_realtime(struct tlog_rank_file *facts);

/* A number that all ranks of a job compute alike without communicating, from their launcher's
 * variables. */
uint64_t tlog_job_key(uint32_t ranks);

#endif

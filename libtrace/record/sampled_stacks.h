/* Turns an interrupted thread's stack into the records of a sample log. */
#ifndef TLOG_RECORD_SAMPLED_STACKS_H
#define TLOG_RECORD_SAMPLED_STACKS_H

#include "libtrace/record/peek.h"
#include "libtrace/record/sample_log.h"

#include <ucontext.h>

/* NULL without memory. */
struct tlog_sampled_stacks *tlog_sampled_stacks_new(struct tlog_sample_log *log);

/* The rest need the log's lock. They neither allocate, wait nor flush. */

/* In the thread's signal handler. It needs hardly any of the stack that it is called on. */
void tlog_sample_interrupted(struct tlog_sample_log *log, const ucontext_t *context,
                             struct tlog_span stack, uint32_t periods);

/* For another thread that sleeps in the kernel. Returns its innermost frame, or 0. */
uint16_t tlog_sample_walk_blocked(struct tlog_sample_log *log, uint64_t instruction,
                                  uint64_t stack_pointer, uint64_t python_state);
void tlog_sample_write(struct tlog_sample_log *log, uint16_t frame, uint32_t periods,
                       uint64_t time);

#endif

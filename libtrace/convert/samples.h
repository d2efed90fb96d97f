/* Merges a thread's sample log into the events of its location. */
#ifndef TLOG_CONVERT_SAMPLES_H
#define TLOG_CONVERT_SAMPLES_H

#include "libtrace/convert/events.h"

struct process;

/* From now on `events` writes the records of the log `number` as their times come. Returns NULL if
 * there is no such log. */
struct samples *samples_open(struct process *process, uint32_t number, struct events *events);
/* How many samples and core readings have been written; and passing over that many. Both take NULL.
 */
void samples_count(const struct samples *samples, uint64_t *stacks, uint64_t *readings);
void samples_skip(struct samples *samples, uint64_t stacks, uint64_t readings);
/* Writes those that are left. Takes NULL too. */
void samples_close(struct samples *samples);

/* The same for a thread that has only samples. Returns the number of events. */
uint64_t translate_other_thread(struct process *process, uint32_t index);

#endif

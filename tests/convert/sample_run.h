/* A hand-made run that uses every kind of record. */
#ifndef TLOG_TESTS_SAMPLE_RUN_H
#define TLOG_TESTS_SAMPLE_RUN_H

#include <stdint.h>

#define SHAPE(kind, ...) ((struct tlog_shape){.operation = TLOG_OP_##kind, __VA_ARGS__})

/* Puts a rank's records. Ranks define things in different orders, so that ids need mapping. */
void put_sample_rank(uint32_t rank, uint32_t ranks);
/* Saves all files of a finished run. */
void save_sample_run(uint32_t ranks);

#endif

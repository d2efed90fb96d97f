/* A random program's raw log, for the tracer's grouping of requests into exchanges. */
#ifndef TLOG_TESTS_RANDOM_LOGS_H
#define TLOG_TESTS_RANDOM_LOGS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `found` for each exchange that the tracer finds in rank 0's log, and then `converted` while
 * the working directory holds the run's archive. */
void run_random_program(uint64_t seed, void (*found)(void *, uint64_t signature, uint64_t count),
                        void (*converted)(void *, uint32_t completing_calls), void *context);

#ifdef __cplusplus
}
#endif

#endif

/* The tracer's own traffic, on a communicator that the program never sees. */
#ifndef TLOG_WRAPPERS_JOB_COMM_H
#define TLOG_WRAPPERS_JOB_COMM_H

#include "libtrace/convert/convert.h"
#include "wrappers/mpi_state/mpi_thread.h"

enum tlog_job_tag { TLOG_TAG_DATA = 1, TLOG_TAG_PING = 2, TLOG_TAG_FIRST_FREE = 3 };

/* Collective over MPI_COMM_WORLD, unless it is open already. */
bool tlog_job_comm_open(void);
void tlog_job_comm_close(void);
/* NULL while it is closed. */
const struct tlog_ranks *tlog_job_ranks(void);
MPI_Comm tlog_job_comm(void);

/* Yields the core while it waits: MPI's own waits spin, and starve ranks that share a core. */
void tlog_job_wait(MPI_Request *request);
/* Returns the partner's message in memory from malloc, or NULL. */
void *tlog_job_exchange(int partner, const void *data, size_t size, size_t *received);
/* After a long wait the ranks leave it milliseconds apart; a second one brings them together. */
void tlog_job_barrier(void);
int tlog_job_max(int value);
/* The same, with a message if the wait in `function` is long. */
int tlog_job_max_or_advise(int value, const char *function, const char *advice);
void tlog_job_broadcast(void *data, int size);
/* Collective. The lowest rank whose text is not empty prints it. Without the communicator, rank 0
 * prints its own. */
void tlog_job_say(const char *text);

#endif

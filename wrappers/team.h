/* The tracer's own traffic, on a communicator that the program never sees. */
#ifndef TLOG_WRAPPERS_TEAM_H
#define TLOG_WRAPPERS_TEAM_H

#include "libtrace/convert/convert.h"
#include "wrappers/mpi_thread.h"

enum tlog_team_tag { TLOG_TAG_DATA = 1, TLOG_TAG_PING = 2, TLOG_TAG_FIRST_FREE = 3 };

/* Collective over MPI_COMM_WORLD, unless it is open already. */
bool tlog_team_open(void);
void tlog_team_close(void);
/* NULL while it is closed. */
const struct tlog_team *tlog_team(void);
MPI_Comm tlog_team_comm(void);

/* Gives the core away while it waits: MPI's own waits spin, and starve ranks that share a core. */
void tlog_team_wait(MPI_Request *request);
void tlog_team_barrier(void);
int tlog_team_max(int value);
/* The same, with a message if the wait in `function` is long. */
int tlog_team_max_or_advise(int value, const char *function, const char *advice);
void tlog_team_broadcast(void *data, int size);
/* The lowest rank whose text is not empty says it. Without a team, rank 0 says its own. */
void tlog_team_say(const char *text);

#endif

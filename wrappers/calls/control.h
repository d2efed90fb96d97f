/* The calls that start, steer and end MPI. Each gets its function's number and its return word
 * first. */
#ifndef TLOG_CALLS_CONTROL_H
#define TLOG_CALLS_CONTROL_H

#include "wrappers/calls/call.h"

int tlog_init(uint16_t function, tlog_return_word *return_word, int *argc, char ***argv);
int tlog_init_thread(uint16_t function, tlog_return_word *return_word, int *argc, char ***argv,
                     int required, int *provided);
int tlog_finalize_world(uint16_t function, tlog_return_word *return_word);
int tlog_abort(uint16_t function, tlog_return_word *return_word, MPI_Comm comm, int code);
int tlog_pcontrol(uint16_t function, tlog_return_word *return_word, int level);

int tlog_session_init(uint16_t function, tlog_return_word *return_word, MPI_Info info,
                      MPI_Errhandler handler, MPI_Session *session);
int tlog_session_finalize(uint16_t function, tlog_return_word *return_word, MPI_Session *session);

/* Writes the entry of a call that began before it could be recorded. Its end is up to the caller.
 */
bool tlog_enter_late(uint16_t function, tlog_return_word *return_word, uint64_t entered);
void tlog_leave_late(void);

#endif

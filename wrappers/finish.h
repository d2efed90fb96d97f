/* Ends the recording of a job, and writes its archive. */
#ifndef TLOG_WRAPPERS_FINISH_H
#define TLOG_WRAPPERS_FINISH_H

#include "libtrace/record/return_word.h"

/* Has MPI_Finalize call us last, after the program's own callbacks, which may communicate. */
void tlog_finish_arrange(void);
/* Notes that MPI_Finalize has been entered. */
void tlog_finish_expect(uint16_t function, tlog_return_word *return_word);
/* Prints `words`, the run's folder, and how to open it; only the first time. */
void tlog_finish_say_where(const char *words);
/* Collective. The work of that callback, if it has not been done. */
void tlog_finish_world(void);

#endif

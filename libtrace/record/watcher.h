/* The sampler's thread, which wakes ten times a second for what a signal handler cannot do: it
 * opens and flushes sample logs, and finds the stacks of blocked threads. */
#ifndef TLOG_RECORD_WATCHER_H
#define TLOG_RECORD_WATCHER_H

#include <stdbool.h>

bool tlog_watcher_start(void);
/* Waits for its end, if it runs in this process. */
void tlog_watcher_stop(void);
/* For the threads that want one. A signal handler may call it. */
void tlog_watcher_ask_for_logs(void);

#endif

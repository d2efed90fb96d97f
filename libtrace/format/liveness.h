/* Whether a rank still runs. A pid tells that only in the rank's own PID namespace, so the rank
 * also holds a lock on its file, which other containers see, and on most file systems other hosts
 * too. */
#ifndef TLOG_FORMAT_LIVENESS_H
#define TLOG_FORMAT_LIVENESS_H

#include "libtrace/format/files.h"

#include <stdbool.h>
#include <sys/types.h>

enum tlog_liveness { TLOG_RANK_ENDED, TLOG_RANK_ALIVE, TLOG_RANK_UNKNOWN };

/* Locks the rank file at `path` until this process ends, and notes in `file` how to find the lock
 * and the process. */
void tlog_lock_rank_file(const char *path, struct tlog_rank_file *file);
/* In a forked child, which must not keep the lock after the rank has ended. */
void tlog_leave_rank_file_to_parent(void);
/* NFS cannot remove a folder in which a file is still held. */
void tlog_release_rank_file(void);

enum tlog_liveness tlog_liveness_of(const char *raw, const struct tlog_rank_file *file);
bool tlog_ran_on_this_host(const struct tlog_rank_file *file);

enum tlog_stat_field { TLOG_STAT_PARENT = 4, TLOG_STAT_START_TIME = 22 };
/* A field of /proc/PID/stat, or 0. */
uint64_t tlog_process_stat(pid_t pid, enum tlog_stat_field field);
/* Reads the start of a small file, ends it with a NUL, and returns its length; 0 on failure. */
size_t tlog_read_text(const char *path, char *text, size_t size);

#endif

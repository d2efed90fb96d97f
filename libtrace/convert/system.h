/* Failures in words, and the system calls that several parts need. */
#ifndef TLOG_CONVERT_SYSTEM_H
#define TLOG_CONVERT_SYSTEM_H

#include "libtrace/convert/convert.h"

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Why there will be no output; empty while all is well. */
struct failure {
    char text[512];
};

static inline bool failed(const struct failure *failure)
{
    return failure->text[0] != '\0';
}

/* These keep the first failure and return false. */
PRINTF_LIKE(2) bool fail(struct failure *failure, const char *format, ...);
bool fail_for_memory(struct failure *failure);
/* "cannot VERB PATH: " and the meaning of errno. */
bool fail_to(struct failure *failure, const char *verb, const char *path);

/* Puts a failure in place of the result, and returns whether there was none. */
bool conclude(struct tlog_convert_result *result, const struct failure *failure);

struct path {
    char text[PATH_MAX];
};

/* A path that is too long comes out empty, so that it names no other file. */
PRINTF_LIKE(2) const char *path_format(struct path *path, const char *format, ...);

/* With those above it. A failure shows when the folder is used. */
void make_folders(const char *folder);

/* Sets errno if it fails. */
bool write_all(int descriptor, const void *data, size_t size);

/* In between, a write past RLIMIT_FSIZE fails instead of ending the process. */
sigset_t hold_file_size_signal(void);
void release_file_size_signal(const sigset_t *before);

#ifdef __cplusplus
}
#endif

#endif

/* Command lines and paths, as a shell takes them. */
#ifndef TLOG_FORMAT_COMMAND_LINE_H
#define TLOG_FORMAT_COMMAND_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With this much, a rank's file still fits in one block of a disk. */
enum { TLOG_COMMAND_LINE_SIZE = 2560 };

/* Joins words, which each end in a NUL and take `size` bytes in all, into `line`. They are quoted,
 * and their secrets are masked. The line ends in "..." if it is too long, or if `has_more`. */
void tlog_command_line(char line[TLOG_COMMAND_LINE_SIZE], const char *words, size_t size,
                       bool has_more);

/* Makes one word of `text`. That takes at most 4 * strlen(text) + 3 bytes. */
void tlog_shell_quote(char *quoted, const char *text);

/* Whether an option or a variable is named like a password, a token or a key. */
bool tlog_names_secret(const char *name, size_t length);
/* From malloc: `text` with "***" in place of whatever looks like a secret. */
char *tlog_mask_secrets(const char *text);

/* A shell leaves the tilde of "~/runs" or --dir=~/runs as it is. Returns what snprintf does. */
static inline int tlog_expand_tilde(char *expanded, size_t size, const char *path)
{
    const char *home = getenv("HOME");
    bool is_at_home = home && path[0] == '~' && (path[1] == '/' || !path[1]);
    return snprintf(expanded, size, "%s%s", is_at_home ? home : "", is_at_home ? path + 1 : path);
}

#ifdef __cplusplus
}
#endif

#endif

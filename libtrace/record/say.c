#include "libtrace/record/say.h"

#include "libtrace/record/syscall_guard.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 3 * PATH_MAX };

void tlog_say(const char *format, ...)
{
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    /* The thread's stack may be too small for a line with paths in it. */
    char short_line[256], *long_line = malloc(LONGEST_LINE);
    char *line = long_line ? long_line : short_line;
    size_t room = long_line ? LONGEST_LINE : sizeof short_line;
    size_t length = (size_t)snprintf(line, room, "tlog: ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, room - length - 1, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';
    /* Not through stdio, whose buffer and orientation belong to the program. */
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR) {
    }
    free(long_line);
    tlog_syscall_guard_end(&guard);
}

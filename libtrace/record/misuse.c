#include "libtrace/record/misuse.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

enum stage { NONE, WRITING, KEPT, TAKEN };

static struct {
    enum stage stage;
    char text[512];
} warnings[TLOG_MISUSES];

static bool advance(enum tlog_misuse kind, enum stage from, enum stage to)
{
    return __atomic_compare_exchange_n(&warnings[kind].stage, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

void tlog_misuse(enum tlog_misuse kind, const char *format, ...)
{
    if (!advance(kind, NONE, WRITING))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warnings[kind].text, sizeof warnings[kind].text, format, arguments);
    va_end(arguments);
    advance(kind, WRITING, KEPT);
}

const char *tlog_misuse_take(enum tlog_misuse kind)
{
    return advance(kind, KEPT, TAKEN) ? warnings[kind].text : "";
}

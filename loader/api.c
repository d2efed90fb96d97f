/* The functions of tlog.h, for C and for Fortran. */
#include "loader/loader.h"

#include <stdbool.h>
#include <string.h>

#pragma GCC visibility push(default)
#include "wrappers/include/tlog.h"
#pragma GCC visibility pop

#define FORWARD(call)                                                                              \
    do {                                                                                           \
        const struct tlog_tracer *tracer = tlog_loaded_tracer();                                   \
        if (tracer || (tracer = tlog_load_tracer()))                                               \
            tracer->call;                                                                          \
    } while (false)

static size_t length_of(const char *text)
{
    return text ? strlen(text) : 0;
}

void tlog_begin(const char *name)
{
    FORWARD(begin(name, length_of(name)));
}

void tlog_end(const char *name)
{
    FORWARD(end(name, length_of(name)));
}

void tlog_mark(const char *name)
{
    FORWARD(mark(name, length_of(name)));
}

void tlog_name_event(int event, const char *name)
{
    FORWARD(name_event(event, name, length_of(name)));
}

void tlog_log(int event)
{
    FORWARD(log(event, 0));
}

void tlog_log2(int event, int argument)
{
    FORWARD(log(event, argument));
}

void tlog_log_filename(const char *name)
{
    FORWARD(log_filename(name, length_of(name)));
}

int tlog_initialize(void)
{
    FORWARD(initialize());
    return 0;
}

void tlog_finalize(void)
{
    FORWARD(finalize());
}

void tlog_flush(void)
{
    FORWARD(flush());
}

void tlog_log_flush(void)
{
    FORWARD(flush());
}

/* Fortran pads with blanks, and programs written for C's sake add a NUL. */
static size_t trimmed(const char *text, size_t length)
{
    length = strnlen(text, length);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

/* The compiler adds one underscore, and classic programs write another themselves. */
#define FORTRAN(name, parameters, call)                                                            \
    TLOG_EXPORT void name##_ parameters                                                            \
    {                                                                                              \
        FORWARD(call);                                                                             \
    }                                                                                              \
    TLOG_EXPORT void name##__ parameters __attribute__((alias(#name "_")));

FORTRAN(tlog_begin, (const char *name, size_t size), begin(name, trimmed(name, size)))
FORTRAN(tlog_end, (const char *name, size_t size), end(name, trimmed(name, size)))
FORTRAN(tlog_mark, (const char *name, size_t size), mark(name, trimmed(name, size)))
FORTRAN(tlog_name_event, (const int *event, const char *name, size_t size),
        name_event(*event, name, trimmed(name, size)))
FORTRAN(tlog_log, (const int *event), log(*event, 0))
FORTRAN(tlog_log2, (const int *event, const int *argument), log(*event, *argument))
FORTRAN(tlog_log_filename, (const char *name, size_t size), log_filename(name, trimmed(name, size)))
FORTRAN(tlog_initialize, (void), initialize())
FORTRAN(tlog_finalize, (void), finalize())
FORTRAN(tlog_flush, (void), flush())
FORTRAN(tlog_log_flush, (void), flush())

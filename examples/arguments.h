/* Command lines of the threaded examples. All ranks see the same one, and so agree to stop. */
#pragma once

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 1, 2))) static inline _Noreturn void refuse(const char *format, ...)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        va_list values;
        va_start(values, format);
        vfprintf(stderr, format, values);
        va_end(values);
        fputc('\n', stderr);
    }
    MPI_Finalize();
    exit(2);
}

static inline int count_argument(const char *option, const char *text, int most)
{
    char *end;
    const long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        refuse("%s takes a number from 1 to %d, not '%s'", option, most, text);
    return (int)count;
}

static inline void *allocated(void *memory)
{
    if (!memory) {
        fprintf(stderr, "there is not enough memory for these sizes\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memory;
}

/* Recognises MPI's Fortran libraries by their file names. */
#ifndef TLOG_RECORD_BINDINGS_H
#define TLOG_RECORD_BINDINGS_H

#include <stdbool.h>
#include <string.h>

static inline bool tlog_file_name_starts(const char *path, const char *prefix)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

static inline bool tlog_is_fortran_binding(const char *path)
{
    return tlog_file_name_starts(path, "libmpichfort") ||
           tlog_file_name_starts(path, "libmpifort") ||
           tlog_file_name_starts(path, "libmpi_mpifh") ||
           tlog_file_name_starts(path, "libmpi_usempi");
}

#endif

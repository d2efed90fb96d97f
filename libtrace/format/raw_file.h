/* What the readers of all three kinds of raw file share. */
#ifndef TLOG_FORMAT_RAW_FILE_H
#define TLOG_FORMAT_RAW_FILE_H

#include "libtrace/format/reader.h"

/* Keeps the first problem, which is the cause of any other. */
__attribute__((format(printf, 3, 4))) void
tlog_note_problem(struct tlog_problem *problem, const char *name, const char *format, ...);

/* Returns a descriptor, or -1. A file that is simply absent is a problem only if `required`. */
int tlog_open_raw_file(const char *raw, const char *name, bool required, uint64_t *size,
                       struct tlog_problem *problem);

/* Returns the bytes read, which are fewer only at the end of the file or after an error. */
size_t tlog_read_at(int descriptor, void *data, size_t size, uint64_t offset);

/* Reads a header that starts with a magic word and the format's version. */
bool tlog_read_header(int descriptor, const char *name, const char *magic, void *header,
                      size_t size, struct tlog_problem *problem);

#endif

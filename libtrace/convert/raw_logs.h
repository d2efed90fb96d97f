/* Lists the files that the recorder has made. */
#ifndef TLOG_CONVERT_RAW_LOGS_H
#define TLOG_CONVERT_RAW_LOGS_H

#include "libtrace/convert/system.h"

struct raw_file {
    const char *raw;  /* the path of raw/ */
    int folder;       /* a descriptor of that, or of the rank's subfolder */
    const char *name; /* within that */
    uint32_t rank;
    bool is_rank_file;
};

/* Stops at the first failure. */
void for_each_raw_file(const char *raw, void (*visit)(const struct raw_file *file, void *context),
                       void *context, struct failure *failure);

#endif

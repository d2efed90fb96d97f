/* Completes an archive whose ranks have written their locations. */
#ifndef TLOG_CONVERT_ARCHIVE_H
#define TLOG_CONVERT_ARCHIVE_H

#include "libtrace/convert/convert.h"
#include "libtrace/convert/rank.h"
#include "libtrace/convert/staging.h"

#include <otf2/otf2.h>

struct archive {
    const struct plan *plan;
    struct definitions *definitions;
    const struct bytes *reports; /* of all ranks, in order */
    size_t largest_mapping;      /* of the locations' definition files */
};

/* Writes the global definitions and the anchor, moves all into place, and fills `result`. */
bool archive_finish(const struct archive *archive, struct staging *staging,
                    struct tlog_convert_result *result, struct failure *failure);

/* Whether the folder has an archive to which its raw logs can add nothing. */
enum coverage { NOT_STATED, LACKS_SOME, HOLDS_ALL };
enum coverage archive_coverage(const char *folder);

/* Fails unless about as much room as the archive takes is still free, 256 MiB at most. */
void archive_leave_room(const struct archive *archive, const char *output, struct failure *failure);

/* One rank's part of the reports. */
struct report_view {
    struct rank_report head;
    struct cursor counts;
    struct cursor warnings;
    struct cursor description;
};
struct report_view next_report(struct cursor *reports);

/* global_definitions.c: returns false for lack of memory. */
bool write_global_definitions(const struct archive *archive, OTF2_GlobalDefWriter *writer,
                              int64_t length);

#endif

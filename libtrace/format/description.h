/* How a rank was started. It follows the tlog_rank_file in RANK.rank, and is written once: a
 * tlog_description_header, then pairs of a name and a value, each ending in a NUL. Older logs have
 * none. The archive has each pair as the rank's property "tlog:NAME". */
#ifndef TLOG_FORMAT_DESCRIPTION_H
#define TLOG_FORMAT_DESCRIPTION_H

#include <stddef.h>
#include <stdint.h>

#define TLOG_DESCRIPTION_MAGIC "TLOG-RUN"
#define TLOG_DESCRIPTION_VERSION 1
#define TLOG_DESCRIPTION_ROOM (32 << 10)

#define TLOG_ABOUT_COMMAND "command"
#define TLOG_ABOUT_LABEL "label"
/* Only rank 0 has the rest. */
#define TLOG_ABOUT_DIRECTORY "directory"
#define TLOG_ABOUT_PROCESSOR "processor"
#define TLOG_ABOUT_SETTING "setting:" /* followed by the variable's name */

struct tlog_description_header {
    char magic[8];
    uint32_t version;
    uint32_t size; /* of the pairs */
};

struct tlog_description {
    struct tlog_description_header header;
    char pairs[TLOG_DESCRIPTION_ROOM];
};

static inline size_t tlog_description_size(const struct tlog_description *description)
{
    return sizeof description->header + description->header.size;
}

/* From malloc, with whole pairs. NULL if the rank has none that can be read. */
struct tlog_description *tlog_read_description(const char *raw, uint32_t rank);

#endif

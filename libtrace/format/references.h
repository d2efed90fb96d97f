/* The file of the reference runs, which lies beside the archive: a header, then entries by rank.
 * All numbers are little-endian. */
#ifndef TLOG_FORMAT_REFERENCES_H
#define TLOG_FORMAT_REFERENCES_H

#include "libtrace/format/signature.h"

#include <assert.h>

#define TLOG_REFERENCES_FILE "references.bin"
#define TLOG_REFERENCES_MAGIC "TLOGREFS"
/* Version 1 is read too. Its exchanges go on from call to call whatever their kinds of request. */
#define TLOG_REFERENCES_VERSION 2

enum tlog_reference_outcome {
    TLOG_REFERENCE_MEASURED = 0,
    TLOG_REFERENCE_NOT_CHOSEN = 1, /* other exchanges cost more */
    TLOG_REFERENCE_NO_TIME = 2,
    TLOG_REFERENCE_NO_MEMORY = 3,
    TLOG_REFERENCE_USER_REDUCTION = 4,
    TLOG_REFERENCE_NO_RECIPE = 5,   /* its datatype or counts were not kept */
    TLOG_REFERENCE_UNSUPPORTED = 6, /* buffered, partitioned, between groups, or too many parts */
    TLOG_REFERENCE_NO_PARTNER = 7,
    TLOG_REFERENCE_CROWDED = 8, /* too many ranks for the cores */
    TLOG_REFERENCE_FAILED = 9,
    TLOG_REFERENCE_AMBIGUOUS = 10, /* exchanges that the trace cannot tell apart differ */
    TLOG_REFERENCE_OUTCOMES
};

struct tlog_references_header {
    char magic[8];
    uint32_t version;
    uint32_t ranks;
    uint64_t entries;
    uint64_t anchor;      /* the hash of traces.otf2, which holds the archive's random id */
    uint64_t nanoseconds; /* that the runs took */
    uint64_t checksum;    /* see tlog_references_checksum */
};

#define TLOG_AT_ANY_SITE UINT32_MAX

/* Exchanges of one signature may differ in what the archive omits, such as their datatypes. Each
 * variant then has an entry for each site. It names the site by a call there: of the `completions`
 * calls in which `thread` completed requests, the one with the index `example`. */
struct tlog_reference_entry {
    uint64_t signature;
    uint64_t nanoseconds;
    uint32_t rank;
    uint32_t example; /* or TLOG_AT_ANY_SITE */
    uint32_t completions;
    uint16_t thread;
    uint16_t outcome;
};

static_assert(sizeof(struct tlog_references_header) == 48, "the file has no padding");
static_assert(sizeof(struct tlog_reference_entry) == 32, "the file has no padding");

static inline uint64_t tlog_references_checksum(const struct tlog_references_header *header,
                                                const struct tlog_reference_entry *entries)
{
    uint64_t hash = tlog_mix_bytes(0, header, offsetof(struct tlog_references_header, checksum));
    return tlog_mix_bytes(hash, entries, header->entries * sizeof *entries);
}

#endif

/* The distinct exchanges of this rank, each called a pattern. An exchange is the requests that one
 * call completes. */
#ifndef TLOG_REFERENCE_PATTERNS_H
#define TLOG_REFERENCE_PATTERNS_H

#include "libtrace/format/records.h"
#include "libtrace/format/references.h"

#define TLOG_MOST_PARTS 2048 /* in one pattern */
#define TLOG_MOST_USES 6

enum tlog_mode {
    TLOG_MODE_SYNCHRONOUS = 1,
    TLOG_MODE_UNSUPPORTED = 2,
};

/* The members of communicators that have the same ones in the same order. */
struct tlog_group {
    struct tlog_group *next;
    uint64_t hash;
    uint32_t size;
    uint32_t rank;
    uint32_t range_count;
    struct tlog_rank_range ranges[];
};

/* A send, a receive or a collective. */
struct tlog_transfer {
    uint64_t term; /* of the signature */
    uint64_t sent;
    uint64_t received;
    const struct tlog_group *group; /* of a collective */
    uint32_t layout;
    int32_t peer; /* a message's is a world rank, and a root is relative to the group */
    /* These two come from the first instance, and help to find the peer's side. */
    int32_t tag;
    uint32_t ordinal; /* how many alike came before */
    uint8_t operation;
    uint8_t reduction;
    uint8_t mode;
};

/* Where a pattern ends: see tlog_reference_entry. */
struct tlog_use {
    uint64_t site;
    uint32_t example;
    uint16_t thread;
};

struct tlog_pattern {
    struct tlog_pattern *next; /* in its bucket */
    uint64_t signature;
    uint64_t identity; /* covers what the signature omits */
    uint64_t count;
    uint64_t cost;     /* nanoseconds, of all instances */
    uint64_t shortest; /* nanoseconds, from an instance's first start to its end */
    uint64_t reference;
    enum tlog_reference_outcome outcome;
    bool blocking;       /* a blocking call, repeated only as the other side of a peer's exchange */
    bool lost_a_variant; /* that the table had no room for */
    uint32_t use_count;  /* above TLOG_MOST_USES: too many to list */
    struct tlog_use uses[TLOG_MOST_USES];
    uint32_t part_count; /* 0: there were too many */
    struct tlog_transfer parts[];
};

#define TLOG_MOST_PATTERNS 2048 /* of exchanges, and again of blocking calls */
#define TLOG_PATTERN_BUCKETS 4096

struct tlog_patterns {
    struct tlog_pattern *all[2 * TLOG_MOST_PATTERNS];
    struct tlog_pattern *buckets[TLOG_PATTERN_BUCKETS]; /* by signature */
    uint32_t count;
    uint32_t blocking_count;
    size_t part_count;
    struct tlog_group *groups;
    uint32_t *completions; /* by thread */
    bool cut_short;        /* the logs were not read to their ends */
};

/* Finds or adds the pattern, or returns NULL if there is no room. */
struct tlog_pattern *tlog_patterns_add(struct tlog_patterns *patterns,
                                       const struct tlog_transfer *parts, uint32_t count,
                                       bool blocking);
void tlog_pattern_note_use(struct tlog_pattern *pattern, struct tlog_use use);
bool tlog_pattern_has_variants(const struct tlog_patterns *patterns,
                               const struct tlog_pattern *pattern);
/* Orders `all`, the costliest first. */
void tlog_patterns_sort(struct tlog_patterns *patterns);
void tlog_patterns_free(struct tlog_patterns *patterns);

/* Finds or adds the group; NULL without memory. */
const struct tlog_group *tlog_patterns_group(struct tlog_patterns *patterns,
                                             const struct tlog_rank_range *ranges, uint32_t count,
                                             uint32_t rank);
/* The world rank of a member, or -1. */
int32_t tlog_group_member(const struct tlog_group *group, int32_t index);

#endif

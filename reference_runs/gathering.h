/* Gathers the operations that a thread completes into exchanges, as the analysis does. */
#ifndef TLOG_REFERENCE_GATHERING_H
#define TLOG_REFERENCE_GATHERING_H

#include "reference_runs/logs.h"

#define TLOG_CHANNEL_COUNTERS 4096

/* When a request was started, or a blocking call made. Times are ticks. */
struct tlog_origin {
    uint64_t call; /* counted from 1; 0: unknown */
    uint64_t time;
    uint64_t length;
};

struct tlog_gathering {
    struct tlog_patterns *patterns;
    double nanoseconds_a_tick;

    /* The exchange under way. One operation more than a pattern holds tells that it is too long. */
    struct tlog_transfer transfers[TLOG_MOST_PARTS + 1];
    struct tlog_envelope envelopes[TLOG_MOST_PARTS + 1];
    uint32_t count;
    uint32_t requests;
    int64_t missing_sends;
    uint64_t first_start;
    uint64_t own_time;
    uint64_t end;
    struct tlog_use use;
    uint8_t last_kind; /* of its latest request */
    bool is_cut;       /* by a pause */

    struct tlog_recent_send {
        struct tlog_transfer transfer;
        struct tlog_envelope envelope;
        uint64_t length;
    } recent[TLOG_RECENT_SENDS]; /* a ring */
    uint64_t recent_first;
    uint64_t recent_end;
    uint32_t ordinals[TLOG_CHANNEL_COUNTERS]; /* by term */
};

/* For the first request that a call completes: ends the exchange under way if it is unlike it. */
void tlog_gather_next_call(struct tlog_gathering *gathering, const struct tlog_slot *slot);
void tlog_gather_request(struct tlog_gathering *gathering, const struct tlog_slot *slot,
                         const struct tlog_transfer *part, int32_t tag, struct tlog_origin origin);
/* `tags` has one for each of the slot's transfers. */
void tlog_gather_blocking(struct tlog_gathering *gathering, struct tlog_slot *slot,
                          const int32_t *tags, struct tlog_origin origin);
void tlog_gather_end(struct tlog_gathering *gathering);

#endif

/* A fold is the running summary of one log: it adds up the records in tables of a fixed size.
 * Beside the totals, it keeps all that later records may refer to, so that a log can be read from
 * any checkpoint on. A checkpoint stores this struct, so a change to it needs a new
 * TLOG_SUMMARY_VERSION. Times are ticks. */
#ifndef TLOG_FORMAT_SUMMARY_FOLD_H
#define TLOG_FORMAT_SUMMARY_FOLD_H

#include "libtrace/format/files.h"
#include "libtrace/format/records.h"
#include "libtrace/format/samples.h"
#include "libtrace/format/totals.h"

#include <stddef.h>

enum {
    TLOG_FOLD_ROWS = 8192,
    TLOG_FOLD_NODES = 24576,
    TLOG_FOLD_PATHS = 4096, /* a multiple of the paths that a recorder takes as defined */
    TLOG_FOLD_CHANNELS = 8192,
    TLOG_FOLD_TAG_CLASSES = 4096,
    TLOG_FOLD_PAIRS = 4096,
    TLOG_FOLD_KNOWN_PAIRS = 256,
    TLOG_FOLD_OLDER_REQUESTS = 8192,
    TLOG_FOLD_DEPTH = 1024,
    TLOG_FOLD_POLL_RUNS = 32,
    TLOG_FOLD_MODULES = 512,
    TLOG_FOLD_COMMS = 512,
    TLOG_FOLD_TEXT_RECORDS = 24576,
    TLOG_FOLD_COMM_RECORDS = 8192,
    TLOG_FOLD_CLASSIC_EVENTS = 256,
    TLOG_FOLD_LONGEST_LOOP = 2048, /* records */
    TLOG_FOLD_TALLIES = 512,
    TLOG_FOLD_TALLY_BUCKET_BITS = 12,
};

/* Node 0 of the tree of stacks is an unknown one. A caller comes before its callees. */
enum { TLOG_NODE_IS_SITE = 4 /* a lone return address; the others are tlog_frame_flags */ };
struct tlog_fold_node {
    uint64_t address;
    uint16_t caller;
    uint16_t flags;
    uint32_t replacements; /* of modules so far, each of which gives addresses a new meaning */
};

struct tlog_fold_weight {
    uint64_t periods;
    uint64_t samples;
};

enum tlog_row_kind { TLOG_ROW_CALL = 1, TLOG_ROW_NAMED, TLOG_ROW_CLASSIC, TLOG_ROW_CONSTRUCT };

enum tlog_fold_trait {
    TLOG_FOLD_IS_INIT = 1,
    TLOG_FOLD_IS_FINALIZE = 2,
    TLOG_FOLD_IS_IO = 4,
    TLOG_FOLD_IS_POLL = 8,
    TLOG_FOLD_IS_START = 16,       /* its operation does not happen inside the call */
    TLOG_FOLD_IS_FROM_PYTHON = 32, /* only of a row */
    TLOG_FOLD_IS_FREE = 64         /* it frees a communicator, a window or a file */
};
/* Calls with no others than these are simply added up. */
#define TLOG_FOLD_USUAL_TRAITS (TLOG_FOLD_IS_POLL | TLOG_FOLD_IS_START | TLOG_FOLD_IS_FROM_PYTHON)

/* A function on one call path, or a region. Row 0 is none. */
struct tlog_fold_row {
    uint8_t kind;
    uint8_t traits;
    uint16_t name; /* a function's number, a classic event, a construct, or a NAME in `texts` */
    uint16_t node;
    uint16_t open; /* instances of a region */
    uint64_t count;
    uint64_t time;
    uint64_t longest;
    uint64_t computing; /* up to the call, or inside the region */
    uint64_t bytes;
    uint64_t failed_polls;
    uint64_t elapsed; /* of a region: `time`, with the tracer's */
};

struct tlog_fold_slot {
    struct tlog_shape shape; /* without its site */
    uint16_t row;            /* 0: it is not defined */
    uint16_t pair;           /* the index of its peer plus 1; 0: not looked up yet */
    uint16_t has_comm;       /* as in a trace, an operation without one has no bytes */
    uint16_t unused;
};

/* A channel is a message envelope, or a communicator's collectives: what MPI matches in order. */
enum tlog_channel_kind { TLOG_CHANNEL_SENDS = 1, TLOG_CHANNEL_RECEIVES, TLOG_CHANNEL_COLLECTIVES };
struct tlog_channel_key {
    uint32_t comm;
    int32_t peer;
    int32_t tag;
    uint32_t kind_and_number; /* the kind in two bits, then the number of a persistent operation */
};

/* The channels of collectives are few and may be silent for hours, so they are replaced last. */
#define TLOG_CHANNEL_STAYS (UINT64_C(1) << 60)
/* Added for each tally that points to the channel, which is not replaced meanwhile. */
#define TLOG_CHANNEL_HELD (UINT64_C(1) << 48)
struct tlog_fold_channel {
    struct tlog_channel_key key;
    uint64_t count;
    uint64_t used; /* the fold's `events` at that time, perhaps plus the two above */
};

struct tlog_fold_request {
    struct tlog_fold_slot slot; /* with the row of the call that started it */
    uint32_t id;
    int32_t tag;
    uint32_t is_active;
    uint32_t places[2];   /* the low bits of its position in each of its channels */
    uint32_t may_restart; /* the latest start of a persistent request, which the next refers to */
};

enum tlog_tally_kind {
    TLOG_TALLY_BLOCKING,
    TLOG_TALLY_STARTS,
    TLOG_TALLY_RESULTS, /* it counts only the receives that turn out as they were asked for */
    TLOG_TALLY_TIMES    /* it counts no operations */
};

/* Some operations, and the sums of their sizes. A count of -1 takes one back. */
struct tlog_fold_amount {
    uint64_t count;
    uint64_t sent;
    uint64_t received;
};

/* Like calls, whose operations are only added up: see tallies.c. */
struct tlog_fold_tally {
    uint64_t key;
    struct tlog_fold_tally *next; /* that followed it last time, perhaps with another key by now */
    struct tlog_fold_amount amount;
    struct tlog_fold_row *row;
    struct tlog_fold_channel *channels[2]; /* the second is NULL unless it sends and receives */
    const struct tlog_shape *live_shape;   /* in `slots`, with the sizes of the next call */
    struct tlog_fold_slot slot;            /* a copy, with the row of the call */
    int32_t tag;
    uint16_t bucket;
    uint8_t kind;
    bool sends;
    bool skips_channels;
    uint8_t evictions; /* how many of its tags in a row have pushed out another channel */
};

/* Running sums. What a region holds is their growth while it is open. */
struct tlog_fold_meter {
    uint64_t time;
    uint64_t computing;
    uint64_t elapsed;
};

/* A region, an OpenMP construct or a fork that has not ended. */
struct tlog_fold_open {
    struct tlog_record record; /* that began it */
    struct tlog_shape shape;   /* of a construct */
    struct tlog_fold_meter meter;
    uint32_t row; /* 0 for a fork or a team's last barrier */
    uint32_t is_idle;
};

struct tlog_fold_polls {
    uint64_t inside;
    uint32_t count;
    uint32_t row;
};

/* What a fold needs to know of its process. */
struct tlog_fold_clock {
    uint64_t between_calls; /* see tlog_costs */
    uint64_t microsecond;
};

static inline struct tlog_fold_clock tlog_fold_clock_of(const struct tlog_costs *costs,
                                                        double ticks_per_microsecond)
{
    /* A larger cost was inflated by preemption during the measurement. */
    bool is_sound = costs->between_calls < 10 * TLOG_COST_SCALE * ticks_per_microsecond;
    return (struct tlog_fold_clock){is_sound ? costs->between_calls / TLOG_COST_SCALE : 0,
                                    (uint64_t)ticks_per_microsecond};
}

enum { TLOG_COMPLETES_IO = 1, TLOG_COMPLETES_OTHER = 2 };

struct tlog_fold_head {
    uint64_t position; /* bytes of records that were folded */
    uint64_t events;   /* about how many events those would be in an archive */
    uint64_t overhang; /* records of a definition that are still to come, and will be passed over */
    struct tlog_fold_clock clock;

    uint64_t first; /* 0: no record had a time yet */
    uint64_t now;   /* up to which `spent` goes */
    uint64_t initialized;
    uint64_t finalized;
    uint64_t spent[TLOG_STATES];
    uint64_t mark_step;
    uint64_t next_mark;
    uint64_t bytes[TLOG_BYTE_KINDS];
    uint64_t slow_calls;
    uint64_t requests;
    struct tlog_message_totals sizes[TLOG_SIZE_BINS];
    uint64_t preempted_ns[2]; /* outside MPI, and inside */
    uint64_t blocked_ns[2];
    uint32_t flags; /* tlog_totals_flag */

    uint32_t state; /* between calls */
    uint32_t is_paused;
    uint32_t is_parked; /* between a fork and its team, or a worker between teams */
    uint32_t is_worker;
    uint32_t too_deep;
    struct tlog_fold_meter last_step; /* of OpenMP */

    struct tlog_record entry; /* of the open call */
    uint64_t call_time;       /* so far */
    uint32_t call_row;        /* 0: none is open */
    uint32_t call_completes;  /* which kinds of request, as the bits above */
    uint64_t lead_in;         /* computing since the last call, as far as it has been spent */
    uint64_t polls_end;

    uint32_t replacements;
    uint32_t has_older_requests;
    /* How much of each table is in use. */
    uint32_t poll_runs, depth, marks, rows, nodes, slots, frames, modules, texts, comms;
    uint32_t comm_records;
    uint32_t unused;
};

struct tlog_fold {
    struct tlog_fold_head head;
    struct tlog_fold_polls polls[TLOG_FOLD_POLL_RUNS]; /* that take turns, from `now` on */
    struct tlog_fold_open open[TLOG_FOLD_DEPTH];
    uint64_t marks[TLOG_MOST_MARKS][TLOG_STATES]; /* `spent` after each mark_step */
    struct tlog_fold_row rows[TLOG_FOLD_ROWS];
    struct tlog_fold_node nodes[TLOG_FOLD_NODES];
    struct tlog_fold_weight weights[TLOG_FOLD_NODES];
    struct tlog_pair_totals pairs[TLOG_FOLD_PAIRS];
    struct tlog_fold_channel channels[TLOG_FOLD_CHANNELS];
    struct tlog_fold_request recent[TLOG_RECENT_REQUESTS];
    /* Requests that were still active when their entry was reused. */
    struct tlog_fold_request older[TLOG_FOLD_OLDER_REQUESTS];

    struct tlog_fold_slot slots[TLOG_SHAPE_SLOTS];
    struct {
        uint16_t node;
        uint16_t caller; /* a frame */
    } frames[TLOG_FRAME_SLOTS];
    struct {
        uint64_t id;
        uint64_t node;
    } paths[TLOG_FOLD_PATHS];
    uint8_t traits[TLOG_FUNCTION_SLOTS];
    /* Definitions, as their records. These tables hold places in `texts`, where 0 is none. */
    struct tlog_record texts[TLOG_FOLD_TEXT_RECORDS];
    uint16_t functions[TLOG_FUNCTION_SLOTS];
    uint16_t names[TLOG_NAME_SLOTS];
    uint16_t event_names[TLOG_FOLD_CLASSIC_EVENTS];
    struct {
        uint16_t text;
        uint16_t first_node; /* that came after it */
    } modules[TLOG_FOLD_MODULES];
    struct tlog_record comm_records[TLOG_FOLD_COMM_RECORDS];

    /* Hash tables of places in the above, which tlog_fold_index makes again. */
    struct {
        uint16_t rows[2 * TLOG_FOLD_ROWS];
        uint16_t nodes[1 << 16];
        uint16_t texts[TLOG_FOLD_TEXT_RECORDS];
        uint16_t comms[4 * TLOG_FOLD_COMMS];
        uint64_t last_uses[4 * TLOG_FOLD_COMMS]; /* of those, while some are being dropped */
    } index;

    /* These spare searches, and start as zeros. */
    struct {
        struct tlog_fold_known_pair {
            uint32_t comm;
            int32_t peer;
            uint16_t pair; /* of messages, as in a slot; pairs never move */
        } pairs[TLOG_FOLD_KNOWN_PAIRS];

        /* There are tallies only during tlog_fold_records. Number 0 is none. */
        struct tlog_fold_tally tallies[TLOG_FOLD_TALLIES];
        uint16_t tally_buckets[1 << TLOG_FOLD_TALLY_BUCKET_BITS];
        uint32_t last_tally;
        bool has_flood; /* of more tags than `channels` holds; all tags then share their tallies */
        struct tlog_fold_tally *restarts[TLOG_RECENT_REQUESTS]; /* by request, as in `recent` */
        uint64_t slot_hashes[TLOG_SHAPE_SLOTS];                 /* see tlog_fold_hash_slot */
        struct tlog_fold_channel no_channel;                    /* counts what has none */
        uint32_t evictions;                                     /* of channels */
        bool lasting_tags[TLOG_FOLD_TAG_CLASSES]; /* of channels that were ever much used */

        uint32_t last_loop_length;
        uint32_t failed_searches; /* since that loop */
        /* While the last round of a loop is folded, the rounds that it also stands for, and their
         * requests. */
        uint64_t further_rounds;
        uint32_t further_requests;
        struct tlog_fold_loop_call {
            uint16_t enter; /* the places of its records in a round */
            uint16_t leave;
            uint64_t computing;
            uint64_t time;
            uint64_t longest;
        } loop_calls[TLOG_FOLD_LONGEST_LOOP / 2];
    } hints;
};

/* From malloc, or NULL. Only the pages in use take memory. */
struct tlog_fold *tlog_fold_new(void);

/* Only a definition that is larger than a ring may be cut by the end of `records`. */
void tlog_fold_records(struct tlog_fold *fold, const struct tlog_record *records, size_t count);

/* Folds until the fold has `events` and is between calls, and returns the records that took. */
size_t tlog_fold_until(struct tlog_fold *fold, const struct tlog_record *records, size_t count,
                       uint64_t events);

/* Ends all that is open at `end`. Without `goes_on`, a thread with nothing open has ended. */
void tlog_fold_finish(struct tlog_fold *fold, uint64_t end, bool goes_on);

/* The time of the latest record. */
static inline uint64_t tlog_fold_latest(const struct tlog_fold_head *head)
{
    return head->poll_runs && head->polls_end > head->now ? head->polls_end : head->now;
}

/* With its payload. */
static inline size_t tlog_record_length(const struct tlog_record *record)
{
    bool has_payload =
        record->kind >= TLOG_FIRST_DEFINITION || record->kind == TLOG_RECORD_CORE_READING;
    return has_payload ? 1 + ((size_t)record->arg + sizeof *record - 1) / sizeof *record : 1;
}

/* Gives a node's addresses, innermost first, and returns their number. `flags` gets the innermost
 * one's TLOG_FRAME_INTERRUPTED and the outermost one's TLOG_FRAME_CUT_SHORT. */
uint32_t tlog_fold_stack(const struct tlog_fold *fold, uint16_t node,
                         uint64_t addresses[TLOG_MAX_CALL_PATH], unsigned *flags);

#endif

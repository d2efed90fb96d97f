/* The file traces/RANK.totals, which lies in the archive of a rank that was summarised: the header,
 * then for each location a tlog_thread_totals and its lists. All numbers are little-endian, times
 * are nanoseconds of the trace, and ids are those of the archive's global definitions. */
#ifndef TLOG_FORMAT_TOTALS_H
#define TLOG_FORMAT_TOTALS_H

#include <assert.h>
#include <stdint.h>

#define TLOG_TOTALS_MAGIC "TLOGSUMS"
#define TLOG_TOTALS_VERSION 1
#define TLOG_TOTALS_ENDING ".totals"
#define TLOG_TOTALS_NO_ID UINT32_MAX

enum tlog_thread_state {
    TLOG_COMPUTING,
    TLOG_BETWEEN_POLLS, /* computing, or asleep: only a trace tells */
    TLOG_IN_CALL,
    TLOG_IN_IO,
    TLOG_POLLING,
    TLOG_IDLING,
    TLOG_PAUSING,
    TLOG_IN_TRACER,
    TLOG_OUTSIDE, /* in MPI_Init or MPI_Finalize */
    TLOG_STATES
};

enum tlog_byte_kind {
    TLOG_BYTES_SENT,
    TLOG_BYTES_RECEIVED,
    TLOG_BYTES_ONE_SIDED,
    TLOG_BYTES_READ,
    TLOG_BYTES_WRITTEN,
    TLOG_BYTE_KINDS
};

enum tlog_totals_flag {
    TLOG_HAS_CORE_READINGS = 1,
    TLOG_WAS_WORKER = 2,
    /* A table was full: */
    TLOG_LOST_PATHS = 4,     /* some stacks have only their innermost frame, or none */
    TLOG_LOST_NAMES = 8,     /* some regions share one row, or some code has no name */
    TLOG_LOST_PAIRS = 16,    /* some messages are in no pair */
    TLOG_LOST_CHANNELS = 32, /* the last messages may not be at their right positions */
    /* The job runs, and had overwritten the moment at which the other ranks were read. */
    TLOG_MOVED_ON = 64,
    TLOG_LOST_TOTALS = 128, /* to damage in a log */
};

enum { TLOG_MOST_MARKS = 512, TLOG_SIZE_BINS = 65 /* 0, 1, 2 to 3, 4 to 7, ... bytes */ };

struct tlog_totals_header {
    char magic[8];
    uint32_t version;
    uint32_t threads;
    uint64_t size;     /* of what follows */
    uint64_t checksum; /* of the same: tlog_mix_bytes, from the rank on */
};

struct tlog_message_totals {
    uint64_t messages;
    uint64_t bytes;
};

struct tlog_thread_totals {
    int64_t first;
    int64_t last;        /* `spent` covers the time between these two */
    int64_t initialized; /* the end of MPI_Init, or -1 */
    int64_t finalized;   /* the entry into MPI_Finalize, or -1 */
    int64_t gap_begin;   /* the archive lacks calls or samples between these two, if they differ */
    int64_t gap_end;
    uint64_t spent[TLOG_STATES];
    uint64_t bytes[TLOG_BYTE_KINDS];
    uint64_t preempted[2]; /* outside MPI, and inside */
    uint64_t blocked[2];
    struct tlog_message_totals sizes[TLOG_SIZE_BINS];
    uint32_t flags;
    /* The lengths of the lists that follow, in this order. */
    uint32_t marks;
    uint32_t rows;
    uint32_t stacks;
    uint32_t pairs;
    uint32_t unused;
};

struct tlog_mark_totals {
    int64_t time;
    uint64_t spent[TLOG_STATES]; /* until then */
};

/* An MPI function on one call path, or a region. */
struct tlog_row_totals {
    uint32_t region;
    uint32_t site;      /* these two may be TLOG_TOTALS_NO_ID */
    uint32_t call_path; /* a string, as in the attribute tlog:call_path */
    uint32_t construct; /* a tlog_construct, or 0 */
    uint64_t count;
    uint64_t failed_polls;
    uint64_t bytes;
    uint64_t time;
    uint64_t longest;
    uint64_t computing; /* up to the call, or inside the region */
    uint64_t elapsed;   /* of a region: `time`, with the tracer's */
};

struct tlog_stack_totals {
    uint32_t context; /* may be TLOG_TOTALS_NO_ID */
    uint32_t unused;
    uint64_t time;
    uint64_t samples;
};

enum tlog_pair_kind { TLOG_PAIR_MESSAGES = 1, TLOG_PAIR_PUTS, TLOG_PAIR_GETS };

struct tlog_pair_totals {
    int32_t peer; /* in MPI_COMM_WORLD */
    uint32_t kind;
    struct tlog_message_totals traffic;
};

static_assert(sizeof(struct tlog_totals_header) == 32 &&
                  sizeof(struct tlog_thread_totals) == 1256 &&
                  sizeof(struct tlog_mark_totals) == 80 && sizeof(struct tlog_row_totals) == 72 &&
                  sizeof(struct tlog_stack_totals) == 24 && sizeof(struct tlog_pair_totals) == 24,
              "the file has no padding");

#endif

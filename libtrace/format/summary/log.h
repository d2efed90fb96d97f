/* A log that has become a summary. After its first blocks, which stay, it has:
 *
 *   a tlog_summary_marker, in place of a block's header
 *   a checkpoint of where those blocks end
 *   two halves, which are overwritten in turn: each a checkpoint, then the blocks that follow it
 *
 * So a kill at any moment leaves a whole half, and the totals are its checkpoint plus the records
 * from there on. If a checkpoint needs more room, the halves double, and the second moves. */
#ifndef TLOG_FORMAT_SUMMARY_LOG_H
#define TLOG_FORMAT_SUMMARY_LOG_H

#include "libtrace/format/reader.h"
#include "libtrace/format/summary/fold.h"

#define TLOG_SUMMARY_MAGIC "TLOGFOLD"
#define TLOG_SUMMARY_VERSION 1
/* What the logs and rings of a rank need as summaries, and what each further thread adds. */
enum { TLOG_SUMMARY_ROOM = 4 << 20, TLOG_SUMMARY_THREAD_ROOM = 512 << 10 };
/* Under a lower limit, not even one thread's halves and rings fit. */
enum { TLOG_LEAST_SUMMARY_ROOM = 5 << 19 };

static inline uint64_t tlog_summary_room(uint32_t threads)
{
    return TLOG_SUMMARY_ROOM + (threads ? threads - UINT64_C(1) : 0) * TLOG_SUMMARY_THREAD_ROOM;
}

/* What regions are called once there is no room for their names. */
#define TLOG_OTHER_REGIONS "(other regions)"

struct tlog_summary_marker {
    char magic[8];
    uint32_t version;
    uint32_t half_size; /* at first */
};
static_assert(sizeof(struct tlog_summary_marker) == sizeof(struct tlog_log_block_header),
              "one stands in the other's place");

struct tlog_checkpoint {
    uint64_t position; /* the bytes of records that it has folded */
    uint64_t size;     /* of `packed`, a multiple of 8 */
    uint64_t checksum;
    unsigned char packed[];
};

/* checkpoint.c */
#define TLOG_CHECKPOINT_ROOM (sizeof(struct tlog_fold) / 4 * 5 + 1024)
/* Returns its bytes, with the header. */
size_t tlog_checkpoint_pack(struct tlog_checkpoint *checkpoint, struct tlog_fold *fold);
/* Whether these bytes begin with a whole checkpoint. */
bool tlog_checkpoint_is_sound(const struct tlog_checkpoint *checkpoint, size_t size);
/* From malloc. NULL without memory, or if it cannot be right. */
struct tlog_fold *tlog_checkpoint_unpack(const struct tlog_checkpoint *checkpoint);

/* writer.c. Offsets count from the end of the log's header. */
struct tlog_summary_output {
    void *context;
    /* These return false to end the log as it stands. */
    bool (*write)(void *context, const void *data, size_t size, uint64_t offset);
    bool (*may_grow)(void *context, uint64_t bytes);
};

struct tlog_summary_writer {
    struct tlog_summary_output output;
    struct tlog_fold *fold; /* NULL: the log stays a trace */
    struct tlog_checkpoint *checkpoint;
    struct tlog_log_block *block;
    uint32_t number;        /* the log's, as in files.h */
    uint32_t block_records; /* at most */
    uint64_t half_size;
    uint64_t halves; /* the offset of the first; 0 while the log is a trace */
    uint64_t half;   /* of the present one */
    uint64_t next;   /* for a block */
    uint64_t limit;  /* of the present half */
    uint64_t size;   /* of the log */
};

/* False without memory. */
bool tlog_summary_writer_open(struct tlog_summary_writer *writer, uint32_t number,
                              uint32_t block_records, struct tlog_summary_output output);
void tlog_summary_writer_free(struct tlog_summary_writer *writer);
/* Ends the trace, which has `size` bytes, with the first of these records. The rank's `threads`
 * share its room. */
bool tlog_summary_begin(struct tlog_summary_writer *writer, const struct tlog_record *records,
                        uint32_t count, uint64_t size, uint32_t threads);
bool tlog_summary_add(struct tlog_summary_writer *writer, const struct tlog_record *records,
                      uint32_t count);
/* Writes the next block without folding it, so a later one takes its place. */
bool tlog_summary_write_ahead(struct tlog_summary_writer *writer, const void *block, size_t size);

/* reader.c */
static inline bool tlog_is_summary_marker(const struct tlog_log_block_header *header)
{
    return __builtin_memcmp(header, TLOG_SUMMARY_MAGIC, sizeof TLOG_SUMMARY_MAGIC - 1) == 0;
}

/* For a log that has come to its marker: makes the rest of it a pause and the last records. */
void tlog_summary_resume(struct tlog_log *log);

struct tlog_log_totals {
    struct tlog_fold *fold; /* from malloc; NULL if the log cannot be read */
    uint64_t gap_begin;     /* ticks; equal if the log has all its records */
    uint64_t gap_end;
    bool is_closed;
};

/* Folds all of a log that has just been opened, be it a summary or a trace. */
struct tlog_log_totals tlog_log_fold(struct tlog_log *log, struct tlog_fold_clock clock);

/* bridge.c */
struct tlog_records {
    struct tlog_record *records; /* from malloc */
    size_t count;
    size_t capacity;
    bool failed; /* memory ran out */
};

void tlog_records_add(struct tlog_records *list, const struct tlog_record *records, size_t count);
/* Adds the records that lead a reader from one state of a log to a later one. */
void tlog_bridge_gap(struct tlog_records *list, struct tlog_fold *from, struct tlog_fold *to,
                     bool holds_samples);
/* Folds and adds records that follow the gap, so that none refers to a start within it. */
void tlog_bridge_records(struct tlog_records *list, struct tlog_fold *fold,
                         const struct tlog_record *records, size_t count);

#endif

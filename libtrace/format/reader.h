/* Reads the files of a raw/ folder, whether their writer has finished, was killed or still runs. */
#ifndef TLOG_FORMAT_READER_H
#define TLOG_FORMAT_READER_H

#include "libtrace/format/blocks.h"
#include "libtrace/format/files.h"

#include <stdbool.h>
#include <stddef.h>

#define TLOG_MAX_RANKS (1U << 24)
#define TLOG_MAX_THREADS (1U << 16)
#define TLOG_MAX_DEFINITION (1U << 28)
#define TLOG_MAX_RING (1U << 30)
#define TLOG_WHOLE_LOG UINT64_MAX

/* What is wrong with a file, in words that name it; empty if nothing is. */
struct tlog_problem {
    char text[320];
};

/* The files of rank 256 and above lie in a subfolder of raw/ that is named after RANK / 256.
 * Without that subfolder, as in versions 1 and 2, they lie beside the others. */
#define TLOG_RANKS_A_FOLDER 256

/* Fills PATH_MAX bytes with the path of a rank's file, whose name begins with the rank. A path that
 * is too long comes out empty. */
void tlog_raw_path(char *path, const char *raw, const char *name);
/* For the subfolder that the rank's files belong in, if any. Making it returns 0 or an errno;
 * removing it leaves one that is not empty. */
int tlog_make_rank_folder(const char *raw, uint32_t rank);
void tlog_remove_rank_folder(const char *raw, uint32_t rank);

/* On success the strings of `file` end in a NUL, and its numbers are within the limits above. */
bool tlog_read_rank_file(const char *raw, uint32_t rank, struct tlog_rank_file *file,
                         struct tlog_problem *problem);

/* Whether the thread has a log or a ring, be it a link that leads nowhere. Here and below, `thread`
 * may be the number of a sample log. */
bool tlog_log_exists(const char *raw, uint32_t rank, uint32_t thread);

struct tlog_log {
    const struct tlog_record *next; /* [next, end) is in the buffer */
    const struct tlog_record *end;
    struct tlog_record *buffer;
    size_t capacity; /* in records */

    int descriptor;
    struct tlog_log_block *block;
    uint64_t block_offset; /* in the file, of the block that was read last */
    uint64_t offset;       /* of the next one */
    unsigned char *tail; /* from the ring's file; it stands for the log's bytes from tail_offset */
    uint64_t tail_offset;
    size_t tail_size;

    /* These count bytes of records. Without a ring, the first two are TLOG_WHOLE_LOG. */
    uint64_t in_file; /* the rest are in `ring` */
    uint64_t size;
    uint64_t loaded;
    unsigned char *ring;

    bool has_ring;                    /* so the stream may end anywhere */
    bool cut_short;                   /* it ended with neither a CLOSE nor a ring */
    bool ends_in_definition;          /* whose first part was dropped */
    struct tlog_clock_pair last_pair; /* of the ring, or zeros */
    uint64_t peak_memory;             /* likewise */
    bool holds_samples;
    const char *raw; /* these two as it was opened */
    uint32_t rank;
    char name[40];
    struct tlog_problem problem;
};

/* Opens the first `limit` bytes of a thread's records. What cannot be read is left out and noted
 * in `problem`, so the log can always be read, and must always be closed. */
void tlog_log_open(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread,
                   uint64_t limit);
void tlog_log_close(struct tlog_log *log);

/* The bytes of records that a log held when it was opened, or holds now if it has no ring. */
uint64_t tlog_log_measure(const struct tlog_log *log);

/* Moves a log that has just been opened to where it becomes a summary, if it does. */
bool tlog_log_seek_summary(struct tlog_log *log);

/* The bytes of records that have been read. */
static inline uint64_t tlog_log_tell(const struct tlog_log *log)
{
    return log->loaded - ((uintptr_t)log->end - (uintptr_t)log->next);
}

/* Before any record is read: passes over the flushed blocks that end by `limit`, by their headers
 * alone. Returns the new position. */
uint64_t tlog_log_skip_blocks(struct tlog_log *log, uint64_t limit);

/* Ends the log before the record that was read last, because of `fault`. */
void tlog_log_reject(struct tlog_log *log, const char *fault);

const struct tlog_record *tlog_log_next_slowly(struct tlog_log *log);

/* The next record of a known kind, or NULL at the end. A definition's whole payload follows it.
 * Both last until the next call. */
static inline const struct tlog_record *tlog_log_next(struct tlog_log *log)
{
    if (log->next != log->end && log->next->kind >= TLOG_RECORD_ENTER &&
        log->next->kind <= TLOG_LAST_EVENT && log->next->kind != TLOG_RECORD_CLOSE)
        return log->next++;
    return tlog_log_next_slowly(log);
}

/* Whether the record's last 8 bytes are a time. */
static inline bool tlog_record_has_time(const struct tlog_record *record)
{
    return record->kind < TLOG_RECORD_ACTION ||
           (record->kind >= TLOG_RECORD_RECORDING && record->kind <= TLOG_RECORD_OPENMP);
}

#endif

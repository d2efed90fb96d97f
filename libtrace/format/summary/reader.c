/* Finds the totals and the last records in a summary, whose writer may be at work or killed. */
#include "libtrace/format/raw_file.h"
#include "libtrace/format/summary/log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define RECORD sizeof(struct tlog_record)

/* A finished run's archive takes up to 35 bytes for each event, and is to stay under 4 MB a rank.
 * A rank's threads share these. */
enum { LAST_EVENTS = 72 << 10, LAST_SAMPLE_EVENTS = 24 << 10, LEAST_LAST_EVENTS = 512 };
enum { LARGEST_SUMMARY = 64 << 20, ATTEMPTS = 8 };

struct summary {
    unsigned char *data; /* the log from its marker on */
    size_t size;
    const struct tlog_checkpoint *start; /* where the log's first blocks end */
    const struct tlog_checkpoint *base;  /* where `last` begins */
    struct tlog_records last;
    bool is_closed;
    bool has_moved_on; /* past the end that was asked for */
};

static uint64_t end_of(const struct summary *summary)
{
    return summary->base->position + summary->last.count * RECORD;
}

static const struct tlog_checkpoint *checkpoint_at(const struct summary *summary, uint64_t offset)
{
    const struct tlog_checkpoint *checkpoint = (const void *)(summary->data + offset);
    return offset < summary->size && tlog_checkpoint_is_sound(checkpoint, summary->size - offset)
               ? checkpoint
               : NULL;
}

/* A block from an earlier round has another position, and so a wrong checksum. */
static void add_blocks(struct summary *summary, const struct tlog_checkpoint *checkpoint,
                       struct tlog_record *buffer)
{
    const unsigned char *end = summary->data + summary->size;
    for (const unsigned char *at = checkpoint->packed + checkpoint->size;
         (size_t)(end - at) >= sizeof(struct tlog_log_block);) {
        /* Blocks are aligned only to their words. */
        struct tlog_log_block *block = (struct tlog_log_block *)(buffer + TLOG_BLOCK_RECORDS);
        memcpy(block, at, sizeof *block);
        size_t size = sizeof *block + block->header.words * sizeof *block->words;
        if (!tlog_log_block_header_is_sound(&block->header) || size > (size_t)(end - at))
            return;
        memcpy(block, at, size);
        if (tlog_log_block_checksum(block, end_of(summary)) != block->header.checksum)
            return;
        uint32_t count = tlog_log_block_unpack(block, block->header.words, buffer);
        tlog_records_add(&summary->last, buffer, count);
        summary->is_closed = count == 1 && buffer->kind == TLOG_RECORD_CLOSE;
        at += size;
    }
}

/* The newer half is enough for the totals. The older one counts if it leads up to that. */
static void read_halves(struct summary *summary, uint64_t half_size, struct tlog_record *buffer)
{
    size_t halves = (size_t)(summary->start->packed + summary->start->size - summary->data);
    const struct tlog_checkpoint *newer = NULL, *older = NULL;
    for (uint64_t offset = 0; halves + offset < summary->size;
         offset = offset ? 2 * offset : half_size) {
        const struct tlog_checkpoint *found = checkpoint_at(summary, halves + offset);
        if (found && (!newer || found->position > newer->position)) {
            older = newer;
            newer = found;
        } else if (found && (!older || found->position > older->position)) {
            older = found;
        }
    }
    summary->base = older ? older : summary->start;
    if (older)
        add_blocks(summary, older, buffer);
    if (!newer)
        return;
    if (end_of(summary) != newer->position) {
        summary->base = newer;
        summary->last.count = 0;
    }
    add_blocks(summary, newer, buffer);
}

/* Returns whether the records reach as far as they should. */
static bool add_ring(struct summary *summary, const struct tlog_log *log)
{
    uint64_t end = end_of(summary);
    if (log->size < summary->base->position) {
        summary->has_moved_on = true;
    } else if (log->size < end) {
        summary->last.count -= (end - log->size) / RECORD;
        summary->is_closed = false;
    } else if (log->size > end && !summary->is_closed) {
        if (!log->ring || end < log->in_file)
            return false;
        tlog_records_add(&summary->last, (const void *)(log->ring + (end - log->in_file)),
                         (log->size - end) / RECORD);
    }
    return true;
}

static void release(struct summary *summary)
{
    free(summary->data);
    free(summary->last.records);
    *summary = (struct summary){0};
}

/* Returns what is wrong, or NULL. With `base` set, there is something to read all the same. */
static const char *try_to_read(struct summary *summary, struct tlog_log *log,
                               struct tlog_record *buffer)
{
    struct stat status;
    if (fstat(log->descriptor, &status) != 0 || (uint64_t)status.st_size < log->offset ||
        (uint64_t)status.st_size - log->offset > LARGEST_SUMMARY)
        return "is damaged: its summary has an impossible size";
    size_t size = (size_t)status.st_size - log->offset;
    summary->data = calloc(1, size + sizeof(struct tlog_summary_marker));
    if (!summary->data || !buffer)
        return "cannot be read: out of memory";
    summary->size = tlog_read_at(log->descriptor, summary->data, size, log->offset);
    const struct tlog_summary_marker *marker = (const void *)summary->data;
    if (marker->version != TLOG_SUMMARY_VERSION)
        return "holds a summary in a version that this tlog does not read";
    summary->start = checkpoint_at(summary, sizeof *marker);
    if (!summary->start || summary->start->position != log->loaded || marker->half_size == 0 ||
        marker->half_size % 8)
        return "is damaged where its summary begins; the rest of it is left out";
    read_halves(summary, marker->half_size, buffer);
    bool is_whole = add_ring(summary, log);
    if (summary->last.failed)
        summary->base = NULL;
    return summary->last.failed ? "cannot be read: out of memory"
           : is_whole           ? NULL
                                : "has a summary that is truncated or damaged, or its ring is "
                                  "missing; its last records are left out";
}

/* A writer may overwrite a half while it is being read. */
static bool read_summary(struct summary *summary, struct tlog_log *log)
{
    struct tlog_record *buffer =
        malloc(TLOG_BLOCK_RECORDS * RECORD + TLOG_BLOCK_ROOM(TLOG_BLOCK_RECORDS));
    const char *problem = try_to_read(summary, log, buffer);
    for (int attempt = 1; problem && log->ring && attempt < ATTEMPTS; attempt++) {
        release(summary);
        problem = try_to_read(summary, log, buffer);
    }
    free(buffer);
    if (problem)
        tlog_note_problem(&log->problem, log->name, "%s", problem);
    log->cut_short = problem && summary->base;
    return summary->base != NULL;
}

static struct tlog_fold *unpack(struct tlog_log *log, const struct tlog_checkpoint *checkpoint)
{
    struct tlog_fold *fold = tlog_checkpoint_unpack(checkpoint);
    if (!fold)
        tlog_note_problem(&log->problem, log->name,
                          "has totals that cannot be right, or no memory for them");
    return fold;
}

/* Folds the records that a reader is not given, and returns their number. */
static size_t pass_gap(const struct summary *summary, const struct tlog_log *log,
                       struct tlog_fold *fold)
{
    const struct tlog_record *records = summary->last.records;
    uint64_t excess = 0;
    if (summary->is_closed) {
        uint64_t events = summary->last.count;
        for (size_t at = 0; at < summary->last.count; at += tlog_record_length(&records[at]))
            if (records[at].kind == TLOG_RECORD_COMPLETED ||
                records[at].kind == TLOG_RECORD_RESTARTED)
                events += records[at].slot;
        struct tlog_rank_file file;
        struct tlog_problem problem;
        bool is_known = tlog_read_rank_file(log->raw, log->rank, &file, &problem) && file.threads;
        uint64_t most =
            (log->holds_samples ? LAST_SAMPLE_EVENTS : LAST_EVENTS) / (is_known ? file.threads : 1);
        most = most > LEAST_LAST_EVENTS ? most : LEAST_LAST_EVENTS;
        excess = events > most ? events - most : 0;
    }
    if (!excess && summary->base->position == summary->start->position)
        return 0;
    size_t count = summary->last.count - summary->is_closed;
    return tlog_fold_until(fold, records, count, fold->head.events + excess);
}

void tlog_summary_resume(struct tlog_log *log)
{
    struct summary summary = {0};
    struct tlog_records list = {0};
    struct tlog_fold *fold = read_summary(&summary, log) ? unpack(log, summary.base) : NULL;
    struct tlog_fold *start = fold ? unpack(log, summary.start) : NULL;
    if (start) {
        size_t passed = pass_gap(&summary, log, fold);
        if (fold->head.position != start->head.position)
            tlog_bridge_gap(&list, start, fold, log->holds_samples);
        tlog_bridge_records(&list, fold, summary.last.records + passed,
                            summary.last.count - passed);
    }
    if (list.failed)
        tlog_note_problem(&log->problem, log->name, "cannot be read: out of memory");
    free(log->ring);
    log->ring = (unsigned char *)list.records;
    log->in_file = log->loaded;
    log->size = log->loaded + (list.failed ? 0 : list.count * RECORD);
    log->has_ring = true;
    free(fold);
    free(start);
    release(&summary);
}

static struct tlog_log_totals fold_summary(struct tlog_log *log)
{
    struct summary summary = {0};
    struct tlog_log_totals totals = {0};
    struct tlog_fold *start = read_summary(&summary, log) ? unpack(log, summary.start) : NULL;
    totals.fold = start ? unpack(log, summary.base) : NULL;
    if (totals.fold) {
        struct tlog_fold_head *head = &totals.fold->head;
        size_t passed = pass_gap(&summary, log, totals.fold);
        if (head->position != start->head.position) {
            totals.gap_begin = tlog_fold_latest(&start->head);
            totals.gap_end = tlog_fold_latest(head);
        }
        tlog_fold_records(totals.fold, summary.last.records + passed, summary.last.count - passed);
        head->flags |= summary.has_moved_on ? TLOG_MOVED_ON : 0;
        totals.is_closed = summary.is_closed;
    }
    free(start);
    release(&summary);
    return totals;
}

struct tlog_log_totals tlog_log_fold(struct tlog_log *log, struct tlog_fold_clock clock)
{
    if (tlog_log_seek_summary(log))
        return fold_summary(log);
    struct tlog_log_totals totals = {.fold = tlog_fold_new()};
    if (!totals.fold)
        return totals;
    totals.fold->head.clock = clock;
    for (const struct tlog_record *record; (record = tlog_log_next(log));) {
        tlog_fold_records(totals.fold, record, tlog_record_length(record));
        totals.is_closed = record->kind == TLOG_RECORD_CLOSE;
    }
    return totals;
}

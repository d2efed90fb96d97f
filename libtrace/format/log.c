/* Joins a thread's log and ring into one stream of records. */
#include "libtrace/format/summary/log.h"
#include "libtrace/format/raw_file.h"
#include "libtrace/format/samples.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORD sizeof(struct tlog_record)
enum { RING_ATTEMPTS = 1000 };

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool ring_is_sound(const struct tlog_ring_header *ring, uint64_t file_size)
{
    return ring->flushed <= ring->position && ring->position - ring->flushed <= ring->capacity &&
           ring->capacity <= TLOG_MAX_RING && ring->flushed % RECORD == 0 &&
           ring->position % RECORD == 0 &&
           ring->position - ring->flushed + sizeof *ring <= file_size;
}

/* Returns false without memory. */
static bool copy_tail(struct tlog_log *log, int descriptor, const struct tlog_ring_header *ring)
{
    size_t size = ring->log_size % TLOG_TAIL_BYTES;
    free(log->tail);
    log->tail = malloc(size + 1);
    log->tail_offset = ring->log_size - size;
    log->tail_size =
        log->tail ? tlog_read_at(descriptor, log->tail, size, sizeof *ring + ring->capacity) : 0;
    return log->tail != NULL;
}

/* As tlog_read_at, from the log's file and its tail. */
static size_t read_blocks(const struct tlog_log *log, void *data, size_t size, uint64_t offset)
{
    uint64_t tail_end = log->tail_offset + log->tail_size;
    if (log->tail_size == 0 || offset + size <= log->tail_offset || offset + size > tail_end)
        return tlog_read_at(log->descriptor, data, size, offset);
    size_t in_file = offset < log->tail_offset ? log->tail_offset - offset : 0;
    size_t found = tlog_read_at(log->descriptor, data, in_file, offset);
    if (found < in_file)
        return found;
    memcpy((char *)data + in_file, log->tail + (offset + in_file - log->tail_offset),
           size - in_file);
    return size;
}

static bool copy_ring(struct tlog_log *log, int descriptor, const char *name, uint64_t file_size)
{
    struct tlog_ring_header ring;
    struct tlog_ring_header again;
    for (int attempt = 0; attempt < RING_ATTEMPTS; attempt++) {
        if (!tlog_read_header(descriptor, name, TLOG_RING_MAGIC, &ring, sizeof ring, &log->problem))
            return false;
        /* A header that is read during a flush can be torn. */
        if (!ring_is_sound(&ring, file_size))
            continue;
        size_t size = ring.position - ring.flushed;
        free(log->ring);
        log->ring = malloc(size + 1);
        if (log->ring && tlog_read_at(descriptor, log->ring, size, sizeof ring) == size &&
            copy_tail(log, descriptor, &ring) &&
            tlog_read_at(descriptor, &again, sizeof again, 0) == sizeof again &&
            tlog_ring_is_unmoved(&ring, &again)) {
            log->in_file = ring.flushed;
            log->size = ring.position;
            log->last_pair = ring.last_pair;
            log->peak_memory = ring.peak_memory;
            return true;
        }
    }
    log->tail_size = 0;
    tlog_note_problem(&log->problem, name, "is truncated or damaged");
    return false;
}

static void open_ring(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread)
{
    char name[sizeof log->name];
    snprintf(name, sizeof name, TLOG_LOG_STEM ".ring", TLOG_LOG_STEM_OF(rank, thread));
    uint64_t size;
    int descriptor = tlog_open_raw_file(raw, name, false, &size, &log->problem);
    if (descriptor < 0)
        return;
    log->has_ring = copy_ring(log, descriptor, name, size);
    close(descriptor);
}

static bool open_file(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread)
{
    uint64_t size;
    struct tlog_log_header header;
    log->descriptor = tlog_open_raw_file(raw, log->name, true, &size, &log->problem);
    if (log->descriptor < 0 || !tlog_read_header(log->descriptor, log->name, TLOG_LOG_MAGIC,
                                                 &header, sizeof header, &log->problem))
        return false;
    if (header.rank != rank || header.thread != thread) {
        tlog_note_problem(&log->problem, log->name, "belongs to thread %u of rank %u",
                          header.thread & (TLOG_OTHER_THREAD - 1), header.rank);
        return false;
    }
    return true;
}

void tlog_log_open(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread,
                   uint64_t limit)
{
    *log = (struct tlog_log){.descriptor = -1,
                             .offset = sizeof(struct tlog_log_header),
                             .in_file = TLOG_WHOLE_LOG,
                             .size = TLOG_WHOLE_LOG,
                             .raw = raw,
                             .rank = rank,
                             .holds_samples = (thread & TLOG_SAMPLE_LOG) != 0};
    snprintf(log->name, sizeof log->name, TLOG_LOG_STEM ".log", TLOG_LOG_STEM_OF(rank, thread));
    /* The ring is read first, so that all that it counts as flushed is in the log when that is
     * read. */
    open_ring(log, raw, rank, thread);
    if (!open_file(log, raw, rank, thread) && log->in_file > 0) {
        log->has_ring = false;
        log->size = 0;
    }
    if (limit < log->size) {
        log->has_ring |= limit < tlog_log_measure(log);
        log->size = limit / RECORD * RECORD;
    }
}

/* Passes the blocks that hold the first `limit` bytes, and returns whether a summary follows. */
static bool pass_blocks(const struct tlog_log *log, uint64_t limit, uint64_t *size,
                        uint64_t *offset)
{
    *size = 0;
    *offset = sizeof(struct tlog_log_header);
    struct tlog_log_block_header header;
    while (*size < limit && read_blocks(log, &header, sizeof header, *offset) == sizeof header) {
        if (!tlog_log_block_header_is_sound(&header))
            return tlog_is_summary_marker(&header);
        *size += header.records * RECORD;
        *offset += sizeof header + header.words * sizeof(uint32_t);
    }
    return false;
}

uint64_t tlog_log_measure(const struct tlog_log *log)
{
    uint64_t size, offset;
    if (log->size != TLOG_WHOLE_LOG || pass_blocks(log, TLOG_WHOLE_LOG, &size, &offset))
        return log->size;
    return size;
}

bool tlog_log_seek_summary(struct tlog_log *log)
{
    uint64_t size, offset;
    if (!pass_blocks(log, smaller(log->size, log->in_file), &size, &offset))
        return false;
    log->loaded = size;
    log->offset = offset;
    return true;
}

uint64_t tlog_log_skip_blocks(struct tlog_log *log, uint64_t limit)
{
    limit = smaller(limit, smaller(log->size, log->in_file));
    struct tlog_log_block_header header;
    while (log->loaded < limit &&
           read_blocks(log, &header, sizeof header, log->offset) == sizeof header &&
           tlog_log_block_header_is_sound(&header) &&
           header.records * RECORD <= limit - log->loaded) {
        log->loaded += header.records * RECORD;
        log->offset += sizeof header + header.words * sizeof(uint32_t);
    }
    return log->loaded;
}

void tlog_log_close(struct tlog_log *log)
{
    if (log->descriptor >= 0)
        close(log->descriptor);
    free(log->block);
    free(log->buffer);
    free(log->ring);
    free(log->tail);
}

static void stop(struct tlog_log *log)
{
    log->next = log->end;
    log->size = log->loaded;
    log->has_ring = true; /* the end needs no further explanation */
}

static void note_damage(struct tlog_log *log, const char *fault)
{
    tlog_note_problem(&log->problem, log->name,
                      "is damaged near byte %" PRIu64 " (%s); the rest of it is left out",
                      log->block_offset, fault);
}

void tlog_log_reject(struct tlog_log *log, const char *fault)
{
    note_damage(log, fault);
    stop(log);
}

/* Reads the next block, or what is left of it, and returns its words. Sets `fault` if it is
 * damaged. */
static size_t read_block(struct tlog_log *log, const char **fault)
{
    struct tlog_log_block *block = log->block;
    *fault = NULL;
    if (read_blocks(log, block, sizeof *block, log->offset) != sizeof *block)
        block->header = (struct tlog_log_block_header){0};
    /* A file system may show the room that was allocated ahead as zeros. */
    if ((block->header.records == 0 && block->header.words == 0) ||
        tlog_is_summary_marker(&block->header))
        return 0;
    if (!tlog_log_block_header_is_sound(&block->header)) {
        *fault = "a block of impossible size";
        return 0;
    }
    size_t size = block->header.words * sizeof *block->words;
    size_t found = read_blocks(log, block->words, size, log->offset + sizeof *block);
    if (found == size && tlog_log_block_checksum(block, log->loaded) != block->header.checksum)
        *fault = "a wrong checksum";
    return *fault ? 0 : found / sizeof *block->words;
}

/* Returns the number of records. A truncated block gives those that it still has. */
static size_t load_block(struct tlog_log *log, struct tlog_record *to)
{
    const struct tlog_log_block *block = log->block;
    log->block_offset = log->offset;
    const char *fault;
    size_t words = read_block(log, &fault);
    /* A damaged tail must not hide what the log's own file has. */
    if (words == 0 && log->tail_size > 0) {
        log->tail_size = 0;
        words = read_block(log, &fault);
    }
    if (fault)
        note_damage(log, fault);
    else if (tlog_is_summary_marker(&block->header))
        tlog_summary_resume(log);
    if (words == 0)
        return 0;
    log->offset += sizeof *block + block->header.words * sizeof *block->words;
    return tlog_log_block_unpack(block, (uint32_t)words, to);
}

/* Loads up to a block's worth of records, and returns their number. */
static size_t load(struct tlog_log *log, struct tlog_record *to)
{
    uint64_t count = smaller(TLOG_BLOCK_RECORDS, (log->size - log->loaded) / RECORD);
    if (count == 0)
        return 0;
    if (log->loaded < log->in_file) {
        count = smaller(count, (log->in_file - log->loaded) / RECORD);
        count = smaller(count, load_block(log, to));
        /* A summary has put its last records in the ring's place. */
        if (log->loaded == log->in_file)
            return load(log, to);
    } else {
        memcpy(to, log->ring + (log->loaded - log->in_file), count * RECORD);
    }
    log->loaded += count * RECORD;
    return count;
}

static bool make_room(struct tlog_log *log, size_t held)
{
    if (!log->block)
        log->block = malloc(TLOG_BLOCK_ROOM(TLOG_BLOCK_RECORDS));
    if (held + TLOG_BLOCK_RECORDS > log->capacity) {
        size_t capacity = 2 * held + TLOG_BLOCK_RECORDS;
        struct tlog_record *buffer = realloc(log->buffer, capacity * RECORD);
        if (buffer) {
            log->buffer = buffer;
            log->capacity = capacity;
        }
    }
    if (log->block && held + TLOG_BLOCK_RECORDS <= log->capacity)
        return true;
    tlog_note_problem(&log->problem, log->name, "cannot be read: out of memory");
    return false;
}

/* Makes `count` records lie together from `next` on. */
static bool gather(struct tlog_log *log, size_t count)
{
    size_t held = log->buffer ? (size_t)(log->end - log->next) : 0;
    if (held >= count)
        return true;
    if (held)
        memmove(log->buffer, log->next, held * RECORD);
    for (size_t more = 1; held < count && more > 0; held += more)
        more = make_room(log, held) ? load(log, log->buffer + held) : 0;
    log->next = log->buffer;
    log->end = held ? log->buffer + held : log->buffer;
    return held >= count;
}

static const struct tlog_record *end_early(struct tlog_log *log)
{
    log->ends_in_definition |= log->next != log->end;
    if (!log->has_ring || log->loaded < log->size) {
        tlog_note_problem(&log->problem, log->name, "is truncated, or its ring is missing");
        log->cut_short = true;
    }
    stop(log);
    return NULL;
}

const struct tlog_record *tlog_log_next_slowly(struct tlog_log *log)
{
    if (!gather(log, 1))
        return end_early(log);

    uint8_t kind = log->next->kind;
    size_t count = 1;
    bool is_of_samples =
        log->holds_samples && kind >= TLOG_RECORD_FRAME && kind <= TLOG_RECORD_CORE_READING;
    bool has_payload = is_of_samples
                           ? kind == TLOG_RECORD_CORE_READING
                           : kind >= TLOG_FIRST_DEFINITION && kind <= TLOG_RECORD_PYTHON_FRAME;
    if (has_payload && log->next->arg <= TLOG_MAX_DEFINITION) {
        count += (log->next->arg + RECORD - 1) / RECORD;
        if (!gather(log, count))
            return end_early(log);
    } else if (has_payload || kind < TLOG_RECORD_ENTER ||
               (kind > TLOG_LAST_EVENT && !is_of_samples)) {
        tlog_log_reject(log, "a record of no known kind");
        return NULL;
    }
    const struct tlog_record *record = log->next;
    log->next += count;
    if (kind == TLOG_RECORD_CLOSE)
        stop(log);
    return record;
}

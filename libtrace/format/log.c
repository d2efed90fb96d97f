/* Joins a thread's log and ring into one stream of records. */
#include "libtrace/format/raw_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORD sizeof(struct tlog_record)
enum { BUFFER_RECORDS = 4096, RING_ATTEMPTS = 1000 };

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
            tlog_read_at(descriptor, &again, sizeof again, 0) == sizeof again &&
            again.flushed == ring.flushed) {
            log->in_file = ring.flushed;
            log->size = ring.position;
            log->last_pair = ring.last_pair;
            return true;
        }
    }
    tlog_note_problem(&log->problem, name, "is truncated or damaged");
    return false;
}

static void open_ring(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread)
{
    char name[sizeof log->name];
    snprintf(name, sizeof name, "%u-%u.ring", rank, thread);
    uint64_t size;
    int descriptor = tlog_open_raw_file(raw, name, false, &size, &log->problem);
    if (descriptor < 0)
        return;
    log->has_ring = copy_ring(log, descriptor, name, size);
    close(descriptor);
}

/* Returns the bytes of whole records in the file. */
static uint64_t open_file(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread)
{
    uint64_t size;
    struct tlog_log_header header;
    log->descriptor = tlog_open_raw_file(raw, log->name, true, &size, &log->problem);
    if (log->descriptor < 0 ||
        !tlog_read_header(log->descriptor, log->name, TLOG_LOG_MAGIC, &header, sizeof header,
                          &log->problem) ||
        size < sizeof header)
        return 0;
    if (header.rank != rank || header.thread != thread) {
        tlog_note_problem(&log->problem, log->name, "belongs to thread %u of rank %u",
                          header.thread, header.rank);
        return 0;
    }
    return (size - sizeof header) / RECORD * RECORD;
}

void tlog_log_open(struct tlog_log *log, const char *raw, uint32_t rank, uint32_t thread,
                   uint64_t limit)
{
    *log = (struct tlog_log){.descriptor = -1};
    snprintf(log->name, sizeof log->name, "%u-%u.log", rank, thread);
    /* The ring goes first: whatever it calls flushed is in the log from then on. */
    open_ring(log, raw, rank, thread);
    uint64_t available = open_file(log, raw, rank, thread);
    if (log->has_ring && available < log->in_file) {
        tlog_note_problem(&log->problem, log->name,
                          "is truncated: it holds %" PRIu64 " of %" PRIu64 " bytes of records",
                          available, log->in_file);
        log->has_ring = false;
    }
    if (!log->has_ring)
        log->size = log->in_file = available;
    log->has_ring |= limit < log->size;
    log->size = smaller(log->size, limit / RECORD * RECORD);
    log->in_file = smaller(log->in_file, log->size);
}

void tlog_log_close(struct tlog_log *log)
{
    if (log->descriptor >= 0)
        close(log->descriptor);
    free(log->buffer);
    free(log->ring);
}

static void stop(struct tlog_log *log)
{
    log->next = log->end;
    log->size = log->loaded;
    log->has_ring = true; /* the end needs no further explanation */
}

void tlog_log_reject(struct tlog_log *log, const char *fault)
{
    uint64_t unread = log->buffer ? (uint64_t)(log->end - log->next) * RECORD : 0;
    tlog_note_problem(&log->problem, log->name,
                      "is damaged near byte %" PRIu64 " (%s); the rest of it is left out",
                      log->loaded - unread + sizeof(struct tlog_log_header), fault);
    stop(log);
}

static bool load(struct tlog_log *log, unsigned char *to, size_t size)
{
    size_t from_file = log->loaded < log->in_file ? smaller(size, log->in_file - log->loaded) : 0;
    if (tlog_read_at(log->descriptor, to, from_file,
                     sizeof(struct tlog_log_header) + log->loaded) != from_file)
        return false;
    if (size > from_file)
        memcpy(to + from_file, log->ring + (log->loaded + from_file - log->in_file),
               size - from_file);
    log->loaded += size;
    return true;
}

/* Makes `count` records lie together from `next` on. */
static bool gather(struct tlog_log *log, size_t count)
{
    size_t held = log->buffer ? (size_t)(log->end - log->next) : 0;
    if (held >= count)
        return true;
    if (count - held > (log->size - log->loaded) / RECORD)
        return false;
    if (held)
        memmove(log->buffer, log->next, held * RECORD);
    log->next = log->end = log->buffer;
    if (count > log->capacity) {
        size_t capacity = count > BUFFER_RECORDS ? count : BUFFER_RECORDS;
        struct tlog_record *buffer = realloc(log->buffer, capacity * RECORD);
        if (!buffer) {
            tlog_note_problem(&log->problem, log->name, "cannot be read: out of memory");
            return false;
        }
        log->next = log->end = log->buffer = buffer;
        log->capacity = capacity;
    }
    size_t more = smaller(log->capacity - held, (log->size - log->loaded) / RECORD);
    if (!load(log, (unsigned char *)(log->buffer + held), more * RECORD))
        return false;
    log->end = log->buffer + held + more;
    return true;
}

static const struct tlog_record *end_early(struct tlog_log *log)
{
    if (!log->has_ring || log->loaded < log->size) {
        tlog_note_problem(&log->problem, log->name, "is truncated, or its ring is missing");
        log->cut_short = true;
    }
    stop(log);
    return NULL;
}

const struct tlog_record *tlog_log_next_slowly(struct tlog_log *log)
{
    /* A log is allocated ahead, so without its ring the first zeros are its end. */
    if (!gather(log, 1) || (log->next->kind == 0 && !log->has_ring))
        return end_early(log);

    uint8_t kind = log->next->kind;
    size_t count = 1;
    if (kind >= TLOG_FIRST_DEFINITION && kind <= TLOG_RECORD_EVENT_NAME &&
        log->next->arg <= TLOG_MAX_DEFINITION) {
        count += (log->next->arg + RECORD - 1) / RECORD;
        if (!gather(log, count))
            return end_early(log);
    } else if (kind < TLOG_RECORD_ENTER || kind > TLOG_RECORD_OPENMP) {
        tlog_log_reject(log, "a record of no known kind");
        return NULL;
    }
    const struct tlog_record *record = log->next;
    log->next += count;
    if (kind == TLOG_RECORD_CLOSE)
        stop(log);
    return record;
}

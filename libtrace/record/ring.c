#include "libtrace/record/ring.h"

#include "libtrace/record/archive_size.h"
#include "libtrace/record/run.h"
#include "libtrace/record/syscall_guard.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* For the further threads of a rank whose size is limited. */
enum { SMALL_RING_RECORDS = TLOG_RING_RECORDS / 4 };

static size_t file_size(const struct tlog_ring *ring)
{
    return sizeof(struct tlog_ring_header) + ring->capacity * sizeof(struct tlog_record);
}

static struct tlog_record *records_of(struct tlog_ring_header *header)
{
    return (struct tlog_record *)(header + 1);
}

static void restart(struct tlog_ring *ring, struct tlog_ring_header *header)
{
    ring->header = header;
    ring->next = records_of(header);
    ring->end = ring->next + ring->capacity;
    tlog_ring_unprepare(ring);
    ring->position_offset = header->flushed - (uintptr_t)ring->next;
    ring->polls.end = NULL;
}

static int open_blank(struct tlog_ring *ring, uint32_t capacity)
{
    /* The program's handler of a fault may call MPI_Abort during a flush. */
    ring->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    ring->closed = true;
    ring->capacity = capacity;
    ring->spare = calloc(1, file_size(ring));
    if (!ring->spare)
        return ENOMEM;
    restart(ring, ring->spare);
    return 0;
}

int tlog_ring_open_blank(struct tlog_ring *ring)
{
    return open_blank(ring, TLOG_RING_RECORDS);
}

static void lock(struct tlog_ring *ring, struct tlog_syscall_guard *guard)
{
    tlog_syscall_guard_begin_undisturbed(guard);
    pthread_mutex_lock(&ring->lock);
}

static void unlock(struct tlog_ring *ring, const struct tlog_syscall_guard *guard)
{
    pthread_mutex_unlock(&ring->lock);
    tlog_syscall_guard_end(guard);
}

/* On failure the ring is closed as it stands. */
static bool goes_on(struct tlog_ring *ring, int error)
{
    if (error) {
        ring->closed = true;
        tlog_run_stop(TLOG_STOP_WRITE_FAILED, error);
    }
    return !ring->closed;
}

static bool write_locked(void *context, const void *data, size_t size, uint64_t offset)
{
    struct tlog_ring *ring = context;
    return !ring->closed && goes_on(ring, tlog_log_tail_write(&ring->tail, &ring->storage)) &&
           goes_on(ring, tlog_storage_write(&ring->storage, data, size, offset, offset));
}

static bool may_grow_locked(void *context, uint64_t size)
{
    struct tlog_ring *ring = context;
    ring->closed = ring->closed || !tlog_run_may_write(size);
    return !ring->closed;
}

int tlog_ring_open(struct tlog_ring *ring, uint32_t thread)
{
    const bool is_small = tlog_run.facts.may_summarize && (thread & ~TLOG_SAMPLE_LOG) != 0;
    const uint32_t capacity = is_small ? SMALL_RING_RECORDS : TLOG_RING_RECORDS;
    ring->block = malloc(TLOG_BLOCK_ROOM(capacity));
    if (!ring->block || open_blank(ring, capacity) != 0)
        return ENOMEM;
    if (tlog_run.facts.may_summarize)
        tlog_run_count_bytes(file_size(ring));
    const char *local_folder = tlog_run.settings.local_folder;
    int error = tlog_storage_create(&ring->storage, tlog_run.folder, local_folder,
                                    tlog_run.facts.rank, thread);
    /* Samples come too slowly to gain by a tail, and a log of limited size has no room for one. */
    bool has_tail =
        !(thread & TLOG_SAMPLE_LOG) && !tlog_run.settings.summary && !tlog_run.settings.max_size;
    size_t size = file_size(ring) + (has_tail ? TLOG_TAIL_BYTES : 0);
    struct tlog_ring_header *header =
        error ? NULL : tlog_storage_map_ring(&ring->storage, local_folder, size);
    ring->tail = (struct tlog_log_tail){.ring = has_tail ? header : NULL};
    if (!header)
        header = ring->spare;
    header->version = TLOG_FORMAT_VERSION;
    header->capacity = capacity * sizeof(struct tlog_record);
    header->last_pair = tlog_clock_pair();
    memcpy(header->magic, TLOG_RING_MAGIC, sizeof header->magic);
    restart(ring, header);
    ring->closed = error != 0;
    /* Without memory for it, the log stays a trace. */
    if (!error && tlog_run.facts.may_summarize)
        tlog_summary_writer_open(&ring->summary, thread, capacity,
                                 (struct tlog_summary_output){ring, write_locked, may_grow_locked});
    return error;
}

/* Makes a block of what has been published, and returns its bytes. */
static size_t make_block_locked(struct tlog_ring *ring, __typeof__(tlog_log_block_pack) *make,
                                uint64_t *position)
{
    struct tlog_ring_header *header = ring->header;
    *position = __atomic_load_n(&header->position, __ATOMIC_ACQUIRE);
    uint64_t count = (*position - header->flushed) / sizeof(struct tlog_record);
    if (ring->closed || count == 0)
        return 0;
    return make(ring->block, records_of(header), (uint32_t)count, header->flushed);
}

static bool is_summary(const struct tlog_ring *ring)
{
    return ring->summary.halves != 0;
}

/* A program may make many calls before its first parallel region. */
static uint32_t expected_threads(void)
{
    const uint32_t so_far = __atomic_load_n(&tlog_run.facts.threads, __ATOMIC_RELAXED);
    return so_far > tlog_run.settings.team_size ? so_far : tlog_run.settings.team_size;
}

/* All of the rank's logs must still fit once they are summaries. */
static bool must_summarize(uint64_t next_size)
{
    return tlog_run.settings.summary ||
           tlog_run_room_left() < next_size + tlog_summary_room(expected_threads());
}

/* A trace that may have to become a summary is summed from its start. */
static void store_locked(struct tlog_ring *ring, uint64_t *position)
{
    struct tlog_summary_writer *summary = &ring->summary;
    const struct tlog_record *records = records_of(ring->header);
    *position = __atomic_load_n(&ring->header->position, __ATOMIC_ACQUIRE);
    uint32_t count = (uint32_t)((*position - ring->header->flushed) / sizeof *records);
    if (summary->fold)
        summary->fold->head.clock =
            tlog_fold_clock_of(&tlog_run.facts.costs, 1000 * tlog_run.ticks_per_ns);
    /* The limit holds for what is left on the disk, and most of that is the archive. */
    uint64_t archived =
        tlog_run.settings.max_size && !is_summary(ring) ? tlog_archive_size(records, count) : 0;
    if (is_summary(ring)) {
        tlog_summary_add(summary, records, count);
    } else if (summary->fold && must_summarize(archived)) {
        if (!tlog_run.settings.summary)
            tlog_run_note_max_size();
        ring->storage.allocates_ahead = false;
        tlog_summary_begin(summary, records, count, ring->tail.end, expected_threads());
    } else {
        size_t size = make_block_locked(ring, tlog_log_block_pack, position);
        if (may_grow_locked(ring, size + archived))
            goes_on(ring, tlog_log_tail_append(&ring->tail, &ring->storage, ring->block, size));
        if (summary->fold)
            tlog_fold_records(summary->fold, records, count);
    }
}

void tlog_ring_flush(struct tlog_ring *ring)
{
    ring->own_steps++;
    uint64_t start = tlog_now();
    struct tlog_syscall_guard guard;
    lock(ring, &guard);
    struct tlog_ring_header *header = ring->header;
    uint64_t position = 0;
    if (!ring->closed)
        store_locked(ring, &position);
    if (ring->closed) {
        header = ring->spare;
    } else {
        header->last_pair = tlog_clock_pair();
        __atomic_store_n(&header->flushed, position, __ATOMIC_SEQ_CST);
    }
    restart(ring, header);
    unlock(ring, &guard);

    ring->flush_end = tlog_now();
    ring->flush_ticks += ring->flush_end > start ? ring->flush_end - start : 0;
    ring->own_steps--;
}

void tlog_ring_write_out(struct tlog_ring *ring)
{
    struct tlog_syscall_guard guard;
    lock(ring, &guard);
    uint64_t position;
    size_t size = make_block_locked(ring, tlog_log_block_copy, &position);
    if (!is_summary(ring))
        write_locked(ring, ring->block, size, ring->tail.end);
    else if (size)
        tlog_summary_write_ahead(&ring->summary, ring->block, size);
    unlock(ring, &guard);
}

static void close_locked(struct tlog_ring *ring)
{
    uint64_t position;
    size_t size = make_block_locked(ring, tlog_log_block_copy, &position);
    const struct tlog_record last = {.kind = TLOG_RECORD_CLOSE, .time = tlog_now()};
    if (is_summary(ring)) {
        const struct tlog_record *copy = (const struct tlog_record *)ring->block->words;
        if (tlog_summary_add(&ring->summary, copy, size ? ring->block->header.records : 0) &&
            tlog_summary_add(&ring->summary, &last, 1))
            tlog_storage_close(&ring->storage, ring->summary.size);
    } else if (write_locked(ring, ring->block, size, ring->tail.end)) {
        uint64_t offset = ring->tail.end + size;
        size = tlog_log_block_pack(ring->block, &last, 1, position);
        if (tlog_storage_write(&ring->storage, ring->block, size, offset, offset) == 0)
            tlog_storage_close(&ring->storage, offset + size);
    }
}

void tlog_ring_close(struct tlog_ring *ring)
{
    struct tlog_syscall_guard guard;
    lock(ring, &guard);
    if (!ring->closed)
        close_locked(ring);
    ring->closed = true;
    unlock(ring, &guard);
}

void tlog_ring_disown(struct tlog_ring *ring)
{
    /* Another thread may have held it, and the child does not have that thread. */
    ring->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    ring->closed = true;
    restart(ring, ring->spare);
}

void tlog_ring_own_work(struct tlog_ring *ring, enum tlog_own_work work, uint64_t ticks,
                        uint64_t end)
{
    uint16_t shift = 0;
    while (ticks >> shift > UINT32_MAX)
        shift++;
    tlog_ring_put(ring, (struct tlog_record){TLOG_RECORD_OWN_WORK, (uint8_t)work, shift,
                                             (uint32_t)(ticks >> shift), end});
}

void tlog_ring_own_work_since(struct tlog_ring *ring, enum tlog_own_work work, uint64_t since)
{
    tlog_ring_prepare(ring);
    uint64_t now = tlog_now();
    since = since > ring->flush_end ? since : ring->flush_end;
    tlog_ring_own_work(ring, work, now > since ? now - since : 0, now);
}

TLOG_COLD void tlog_ring_settle(struct tlog_ring *ring)
{
    /* One more record for the flush, and one for the tracer's work that the caller may have to
     * record. */
    if (ring->end - ring->next < TLOG_PREPARED_RECORDS + 2)
        tlog_ring_flush(ring);
    if (ring->flush_ticks)
        tlog_ring_own_work(ring, TLOG_OWN_FLUSH, ring->flush_ticks, ring->flush_end);
    ring->flush_ticks = 0;
    ring->prepared_end = ring->end - (TLOG_PREPARED_RECORDS - 1);
}

/* Appends without publishing; `filled` counts the bytes in the record at `next`. */
static void append_bytes(struct tlog_ring *ring, const char *data, size_t size, size_t *filled)
{
    while (size > 0) {
        if (ring->next == ring->end) {
            tlog_ring_publish(ring, ring->next);
            tlog_ring_flush(ring);
        }
        size_t room = (size_t)((char *)ring->end - (char *)ring->next) - *filled;
        size_t part = size < room ? size : room;
        memcpy((char *)ring->next + *filled, data, part);
        ring->next += (*filled + part) / sizeof *ring->next;
        *filled = (*filled + part) % sizeof *ring->next;
        data += part;
        size -= part;
    }
}

void tlog_ring_define(struct tlog_ring *ring, struct tlog_record head, const void *first,
                      size_t first_size, const void *second, size_t second_size)
{
    static const char zeros[sizeof head];
    head.arg = (uint32_t)(first_size + second_size);
    /* Readers can see a partly written definition only if it is larger than half the ring. */
    if ((size_t)(ring->end - ring->next) < 2 + head.arg / sizeof head)
        tlog_ring_flush(ring);
    size_t filled = 0;
    append_bytes(ring, (const char *)&head, sizeof head, &filled);
    append_bytes(ring, first, first_size, &filled);
    append_bytes(ring, second, second_size, &filled);
    if (filled)
        append_bytes(ring, zeros, sizeof zeros - filled, &filled);
    tlog_ring_publish(ring, ring->next);
}

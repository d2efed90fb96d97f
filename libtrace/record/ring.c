#include "libtrace/record/ring.h"

#include "libtrace/record/run.h"
#include "libtrace/record/shield.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = TLOG_RING_RECORDS * sizeof(struct tlog_record) };

static struct tlog_record *records_of(struct tlog_ring_header *header)
{
    return (struct tlog_record *)(header + 1);
}

static void restart(struct tlog_ring *ring, struct tlog_ring_header *header)
{
    ring->header = header;
    ring->next = records_of(header);
    /* The kernel takes a write in about two thirds of the time if it is aligned in the file. */
    uint64_t room = CAPACITY - (sizeof(struct tlog_log_header) + header->flushed) % CAPACITY;
    ring->end = ring->next + (room < CAPACITY / 2 ? CAPACITY : room) / sizeof *ring->next;
    ring->prepared_end = ring->end;
    ring->position_of_null = header->flushed - (uintptr_t)ring->next;
    ring->polls.end = NULL;
}

int tlog_ring_open(struct tlog_ring *ring, uint32_t thread)
{
    const size_t size = sizeof(struct tlog_ring_header) + CAPACITY;
    pthread_mutex_init(&ring->lock, NULL);
    ring->closed = true;
    ring->spare = calloc(1, size);
    if (!ring->spare)
        return ENOMEM;
    const char *local_folder = tlog_run.settings.local_folder;
    int error = tlog_storage_create(&ring->storage, tlog_run.folder, local_folder,
                                    tlog_run.facts.rank, thread);
    struct tlog_ring_header *header =
        error ? NULL : tlog_storage_map_ring(&ring->storage, local_folder, size);
    if (!header)
        header = ring->spare;
    header->version = TLOG_FORMAT_VERSION;
    header->capacity = CAPACITY;
    header->last_pair = tlog_clock_pair();
    memcpy(header->magic, TLOG_RING_MAGIC, sizeof header->magic);
    restart(ring, header);
    ring->closed = error != 0;
    return error;
}

/* Returns the position that the log has reached. On failure the ring is closed as it stands. */
static uint64_t write_out_locked(struct tlog_ring *ring)
{
    struct tlog_ring_header *header = ring->header;
    uint64_t position = __atomic_load_n(&header->position, __ATOMIC_ACQUIRE);
    if (ring->closed)
        return position;
    int error = tlog_storage_write(&ring->storage, records_of(header), position - header->flushed,
                                   header->flushed);
    if (error) {
        ring->closed = true;
        tlog_run_stop(TLOG_STOP_WRITE_FAILED, error);
    }
    return position;
}

void tlog_ring_flush(struct tlog_ring *ring)
{
    uint64_t start = tlog_now();
    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    pthread_mutex_lock(&ring->lock);
    struct tlog_ring_header *header = ring->header;
    if (!ring->closed && !tlog_run_may_write(header->position - header->flushed))
        ring->closed = true;
    uint64_t position = write_out_locked(ring);
    if (ring->closed) {
        header = ring->spare;
    } else {
        header->last_pair = tlog_clock_pair();
        __atomic_store_n(&header->flushed, position, __ATOMIC_SEQ_CST);
    }
    restart(ring, header);
    pthread_mutex_unlock(&ring->lock);
    tlog_shield_lower(&shield);

    ring->flush_end = tlog_now();
    ring->flush_ticks += ring->flush_end > start ? ring->flush_end - start : 0;
    ring->prepared_end = ring->next;
}

void tlog_ring_write_out(struct tlog_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    write_out_locked(ring);
    pthread_mutex_unlock(&ring->lock);
}

void tlog_ring_close(struct tlog_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    if (!ring->closed) {
        uint64_t position = write_out_locked(ring);
        const struct tlog_record last = {.kind = TLOG_RECORD_CLOSE, .time = tlog_now()};
        if (!ring->closed && tlog_storage_write(&ring->storage, &last, sizeof last, position) == 0)
            tlog_storage_close(&ring->storage, position + sizeof last);
        ring->closed = true;
    }
    pthread_mutex_unlock(&ring->lock);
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

TLOG_COLD void tlog_ring_settle(struct tlog_ring *ring)
{
    if (ring->end - ring->next < 2)
        tlog_ring_flush(ring);
    if (ring->flush_ticks)
        tlog_ring_own_work(ring, TLOG_OWN_FLUSH, ring->flush_ticks, ring->flush_end);
    ring->flush_ticks = 0;
    ring->prepared_end = ring->end;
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
    /* Only a definition that is larger than half the ring is ever seen in part. */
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

#include "libtrace/record/log_tail.h"

#include "libtrace/record/clock.h"
#include "libtrace/record/run.h"

#include <string.h>

/* The ring's file may be lost with its host, so the tail covers no more than this of a run. */
enum { MOST_HELD_NS = 1000 * 1000 * 1000 };

static size_t index_of(uint64_t offset)
{
    return (sizeof(struct tlog_log_header) + offset) % TLOG_TAIL_BYTES;
}

static unsigned char *place_of(const struct tlog_log_tail *tail, uint64_t offset)
{
    return (unsigned char *)(tail->ring + 1) + tail->ring->capacity + index_of(offset);
}

int tlog_log_tail_write(struct tlog_log_tail *tail, struct tlog_storage *storage)
{
    if (!tail->ring || tail->written == tail->end)
        return 0;
    int error = tlog_storage_write(storage, place_of(tail, tail->written),
                                   tail->end - tail->written, tail->written, tail->last_block);
    tail->written = tail->end;
    tail->write_by = tlog_now() + (uint64_t)(MOST_HELD_NS * tlog_run.ticks_per_ns);
    return error;
}

int tlog_log_tail_append(struct tlog_log_tail *tail, struct tlog_storage *storage,
                         const void *block, size_t size)
{
    uint64_t start = tail->last_block = tail->end;
    if (!tail->ring) {
        tail->end += size;
        return tlog_storage_write(storage, block, size, start, start);
    }
    for (size_t done = 0; done < size; done = tail->end - start) {
        size_t room = TLOG_TAIL_BYTES - index_of(tail->end);
        size_t part = size - done < room ? size - done : room;
        memcpy(place_of(tail, tail->end), (const char *)block + done, part);
        tail->end += part;
        int error = part == room ? tlog_log_tail_write(tail, storage) : 0;
        if (error)
            return error;
        __atomic_store_n(&tail->ring->log_size, sizeof(struct tlog_log_header) + tail->end,
                         __ATOMIC_SEQ_CST);
    }
    return tlog_now() < tail->write_by ? 0 : tlog_log_tail_write(tail, storage);
}

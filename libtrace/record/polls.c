#include "libtrace/record/polls.h"

/* A progress loop often takes turns with a few kinds of poll. */
enum { MAX_ALTERNATING_RUNS = 16 };

static bool is_same_poll(const struct tlog_thread *thread, uint16_t one, uint16_t other)
{
    const struct tlog_shape *shapes = thread->shapes;
    return shapes[one].site == shapes[other].site && shapes[one].function == shapes[other].function;
}

void tlog_poll_failed_slowly(struct tlog_thread *thread, uint64_t entered, uint64_t left)
{
    struct tlog_ring *ring = &thread->ring;
    struct tlog_open_polls *polls = &ring->polls;
    uint64_t inside = left > entered ? left - entered : 0;
    if (inside > UINT32_MAX) {
        tlog_ring_put(ring, (struct tlog_record){.kind = TLOG_RECORD_LEAVE,
                                                 .flags = TLOG_OUTCOME_NONE,
                                                 .time = left});
        return;
    }
    bool joins = tlog_polls_continue(ring, entered);
    for (struct tlog_record *run = polls->first; joins && run < polls->end; run += 2) {
        if (!is_same_poll(thread, run->slot, polls->end->slot))
            continue;
        if (tlog_polls_extend(ring, run + 1, inside, left))
            return;
        joins = false;
    }
    if (ring->next == ring->end)
        tlog_ring_flush(ring);
    struct tlog_record *place = ring->next;
    tlog_polls_store(place, 1, (uint32_t)inside, left);
    tlog_ring_publish(ring, place + 1);

    /* A call inside the poll may have written records after its ENTER, or flushed it. */
    const struct tlog_record *start = (const struct tlog_record *)(ring->header + 1);
    if (place == start || place[-1].kind != TLOG_RECORD_ENTER || place[-1].time != entered) {
        polls->end = NULL;
        return;
    }
    if (!joins || (polls->end - polls->first) / 2 >= MAX_ALTERNATING_RUNS)
        polls->first = place - 1;
    polls->end = place + 1;
    polls->last_leave = left;
}

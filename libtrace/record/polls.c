#include "libtrace/record/polls.h"

/* A progress loop often alternates between a few kinds of poll. */
enum { MAX_ALTERNATING_RUNS = 16 };

/* Whether nothing but changes to its shape stand between the open runs and this poll's ENTER. */
static bool follows_open_runs(const struct tlog_ring *ring, uint64_t entered)
{
    const struct tlog_record *record = ring->polls.end;
    if (!record || !tlog_polls_are_close(ring, entered))
        return false;
    while (record < ring->next - 1 && tlog_is_shape_update(record))
        record++;
    return record == ring->next - 1;
}

/* Returns the record that ends the open run in that slot, or NULL. */
static struct tlog_record *find_run(const struct tlog_open_polls *polls, uint16_t slot)
{
    for (struct tlog_record *record = polls->first; record < polls->end; record++)
        if (record->kind == TLOG_RECORD_ENTER && record->slot == slot)
            return record + 1;
    return NULL;
}

void tlog_poll_failed_slowly(struct tlog_ring *ring, struct tlog_call_slot *slot, uint64_t entered,
                             uint64_t left)
{
    struct tlog_open_polls *polls = &ring->polls;
    uint64_t inside = left > entered ? left - entered : 0;
    if (inside > UINT32_MAX) {
        tlog_ring_put(ring, (struct tlog_record){.kind = TLOG_RECORD_LEAVE,
                                                 .flags = TLOG_OUTCOME_NONE,
                                                 .time = left});
        return;
    }
    bool joins = follows_open_runs(ring, entered);
    struct tlog_record *run = joins ? find_run(polls, tlog_slot_number(slot)) : NULL;
    if (run && tlog_polls_extend(ring, run, inside, left)) {
        /* A probe that asks for one source after another stays one run, without these changes. */
        for (const struct tlog_record *gone = polls->end; tlog_is_shape_update(gone); gone++)
            tlog_slot_take_back(slot, *gone);
        return;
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
    if (!joins || run || polls->runs == MAX_ALTERNATING_RUNS) {
        polls->first = place - 1;
        polls->runs = 0;
    }
    polls->runs++;
    polls->end = place + 1;
    polls->last_leave = left;
}

#include "reference_runs/gathering.h"

/* A well hidden exchange spends little time in its calls. So its cost, by which exchanges are
 * chosen, also counts its bytes at this speed. */
#define BYTES_A_NANOSECOND 8

static uint32_t *ordinal_of(struct tlog_gathering *gathering, const struct tlog_transfer *transfer)
{
    return &gathering->ordinals[transfer->term % TLOG_CHANNEL_COUNTERS];
}

static struct tlog_envelope envelope_of(const struct tlog_slot *slot,
                                        const struct tlog_transfer *transfer, int32_t tag,
                                        uint64_t call)
{
    return (struct tlog_envelope){call, transfer->sent + transfer->received, slot->shape.comm,
                                  transfer->peer, tag};
}

static void count_instance(struct tlog_gathering *gathering, struct tlog_pattern *pattern,
                           uint64_t own_time, uint64_t length, uint64_t bytes)
{
    uint64_t nanoseconds = (uint64_t)((double)length * gathering->nanoseconds_a_tick);
    pattern->count++;
    pattern->cost += (uint64_t)((double)own_time * gathering->nanoseconds_a_tick);
    pattern->cost += bytes / BYTES_A_NANOSECOND;
    if (nanoseconds < pattern->shortest)
        pattern->shortest = nanoseconds;
}

/* All messages are of one kind, and so are all neighbourhood collectives. */
static uint8_t kind_of(const struct tlog_transfer *transfer)
{
    if (!TLOG_OP_IS_COLLECTIVE(transfer->operation))
        return TLOG_OP_SEND;
    return transfer->operation < TLOG_OP_NEIGHBOR_ALLGATHER ? transfer->operation
                                                            : TLOG_OP_NEIGHBOR_ALLGATHER;
}

void tlog_gather_next_call(struct tlog_gathering *gathering, const struct tlog_slot *slot)
{
    if (gathering->count > 0 && kind_of(slot->transfers) != gathering->last_kind)
        tlog_gather_end(gathering);
}

void tlog_gather_request(struct tlog_gathering *gathering, const struct tlog_slot *slot,
                         const struct tlog_transfer *part, int32_t tag, struct tlog_origin origin)
{
    gathering->last_kind = kind_of(part);
    if (gathering->count > TLOG_MOST_PARTS) {
        gathering->transfers[TLOG_MOST_PARTS].term += part->term;
        return;
    }
    struct tlog_transfer *transfer = &gathering->transfers[gathering->count];
    *transfer = *part;
    transfer->tag = tag;
    transfer->ordinal = *ordinal_of(gathering, transfer);
    gathering->envelopes[gathering->count] = envelope_of(slot, part, tag, origin.call);
    gathering->missing_sends +=
        (transfer->operation == TLOG_OP_RECEIVE) - (transfer->operation == TLOG_OP_SEND);
    if (gathering->count == 0 || origin.time < gathering->first_start)
        gathering->first_start = origin.time;
    gathering->own_time += origin.length;
    gathering->requests = ++gathering->count;
}

void tlog_gather_blocking(struct tlog_gathering *gathering, struct tlog_slot *slot,
                          const int32_t *tags, struct tlog_origin origin)
{
    for (uint8_t i = 0; i < slot->count; i++) {
        slot->transfers[i].tag = tags[i];
        slot->transfers[i].ordinal = (*ordinal_of(gathering, &slot->transfers[i]))++;
    }
    if (!slot->blocking)
        slot->blocking = tlog_patterns_add(gathering->patterns, slot->transfers, slot->count, true);
    if (slot->blocking)
        count_instance(gathering, slot->blocking, origin.length, origin.length,
                       slot->shape.sent + slot->shape.received);
    if (slot->shape.operation != TLOG_OP_SEND)
        return;
    if (gathering->recent_end - gathering->recent_first == TLOG_RECENT_SENDS)
        gathering->recent_first++;
    gathering->recent[gathering->recent_end++ % TLOG_RECENT_SENDS] = (struct tlog_recent_send){
        *slot->transfers, envelope_of(slot, slot->transfers, tags[0], origin.call), origin.length};
}

static struct tlog_recent_send *recent(struct tlog_gathering *gathering, uint64_t index)
{
    return &gathering->recent[index % TLOG_RECENT_SENDS];
}

static bool answers(const struct tlog_gathering *gathering, const struct tlog_envelope *send,
                    int round)
{
    for (uint32_t i = 0; i < gathering->requests; i++)
        if (gathering->transfers[i].operation == TLOG_OP_RECEIVE &&
            tlog_answers(send, &gathering->envelopes[i], round))
            return true;
    return false;
}

static void take_answers(struct tlog_gathering *gathering, int round)
{
    uint64_t first_posted = UINT64_MAX;
    for (uint32_t i = 0; i < gathering->requests; i++)
        if (gathering->envelopes[i].order < first_posted)
            first_posted = gathering->envelopes[i].order;
    uint64_t kept = gathering->recent_end;
    while (kept > gathering->recent_first &&
           recent(gathering, kept - 1)->envelope.order > first_posted)
        kept--;
    for (uint64_t i = kept; i < gathering->recent_end; i++) {
        const struct tlog_recent_send *send = recent(gathering, i);
        if (gathering->missing_sends > 0 && gathering->count <= TLOG_MOST_PARTS &&
            answers(gathering, &send->envelope, round)) {
            gathering->transfers[gathering->count++] = send->transfer;
            gathering->own_time += send->length;
            gathering->missing_sends--;
        } else {
            *recent(gathering, kept++) = *send;
        }
    }
    gathering->recent_end = kept;
}

void tlog_gather_end(struct tlog_gathering *gathering)
{
    for (int round = 0; round < TLOG_ANSWER_ROUNDS && gathering->missing_sends > 0; round++)
        take_answers(gathering, round);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < gathering->count; i++) {
        bytes += gathering->transfers[i].sent + gathering->transfers[i].received;
        *ordinal_of(gathering, &gathering->transfers[i]) += i < gathering->requests;
    }
    struct tlog_pattern *pattern =
        gathering->count == 0 || gathering->is_cut
            ? NULL
            : tlog_patterns_add(gathering->patterns, gathering->transfers, gathering->count, false);
    if (pattern) {
        count_instance(gathering, pattern, gathering->own_time,
                       gathering->end - gathering->first_start, bytes);
        tlog_pattern_note_use(pattern, gathering->use);
    }
    gathering->count = gathering->requests = 0;
    gathering->missing_sends = 0;
    gathering->own_time = 0;
    gathering->is_cut = false;
}

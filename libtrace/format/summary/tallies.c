/* The fold's fast path. Most calls repeat an earlier one, so a tally keeps what that one had to
 * look up: its row and its channels. The bytes of all its operations are added at once, when the
 * records end. */
#include "libtrace/format/hash.h"
#include "libtrace/format/summary/channels.h"
#include "libtrace/format/summary/operations.h"

enum { BUCKET_SHIFT = 64 - TLOG_FOLD_TALLY_BUCKET_BITS };
/* In a flood of new tags, channels only push each other out of the table. So after this many in a
 * row, a tally counts only the channels of tags that last. */
enum { FLOOD_EVICTIONS = 8 };

static struct tlog_fold_channel *hold(struct tlog_fold *fold, struct tlog_channel_key key)
{
    struct tlog_fold_channel *channel =
        key.comm ? tlog_fold_use_channel(fold, key) : &fold->hints.no_channel;
    channel->used += TLOG_CHANNEL_HELD;
    return channel;
}

static void hold_channels(struct tlog_fold *fold, struct tlog_fold_tally *tally)
{
    struct tlog_channel_key keys[2] = {0};
    if (tally->slot.has_comm && !tally->skips_channels)
        tlog_fold_keys(&tally->slot.shape, tally->tag, keys);
    tally->channels[0] = hold(fold, keys[0].comm ? keys[0] : keys[1]);
    tally->channels[1] = keys[0].comm && keys[1].comm ? hold(fold, keys[1]) : NULL;
}

TLOG_INLINE void release_channels(struct tlog_fold_tally *tally)
{
    tally->channels[0]->used -= TLOG_CHANNEL_HELD;
    if (tally->channels[1])
        tally->channels[1]->used -= TLOG_CHANNEL_HELD;
}

void tlog_fold_release_tallies(struct tlog_fold *fold)
{
    fold->hints.has_flood = false;
    for (; fold->hints.last_tally > 0; fold->hints.last_tally--) {
        struct tlog_fold_tally *tally = &fold->hints.tallies[fold->hints.last_tally];
        tlog_fold_add_tally(fold, tally);
        release_channels(tally);
        fold->hints.tally_buckets[tally->bucket] = 0;
        tally->key = 0;
    }
}

static bool is_full(const struct tlog_fold *fold)
{
    return fold->hints.last_tally + 1 == TLOG_FOLD_TALLIES;
}

static struct tlog_fold_tally *new_tally(struct tlog_fold *fold, enum tlog_tally_kind kind,
                                         const struct tlog_fold_slot *slot, uint16_t row,
                                         int32_t tag)
{
    struct tlog_fold_tally *tally = &fold->hints.tallies[++fold->hints.last_tally];
    tally->kind = (uint8_t)kind;
    tally->bucket = 0; /* for one that has none, as all buckets are cleared together */
    tally->next = tally;
    tally->amount = (struct tlog_fold_amount){0};
    tally->row = &fold->rows[row];
    tally->live_shape = &slot->shape;
    tally->slot = *slot;
    tally->slot.row = row;
    tally->slot.has_comm &= kind != TLOG_TALLY_TIMES;
    tally->sends = row && tally->slot.has_comm && tlog_shape_sends(&slot->shape);
    tally->tag = tag;
    tally->skips_channels = false;
    tally->evictions = 0;
    hold_channels(fold, tally);
    return tally;
}

TLOG_INLINE bool has_no_time(uint8_t kind)
{
    const uint32_t kinds =
        1U << TLOG_RECORD_ACTION | 1U << TLOG_RECORD_AWAITS | ~0U << TLOG_RECORD_SENDS;
    return kind <= TLOG_LAST_EVENT && kinds >> kind & 1;
}

static enum tlog_tally_kind kind_of(const struct tlog_fold_slot *slot,
                                    const struct tlog_record *next)
{
    if (next->kind != TLOG_RECORD_LEAVE || slot->shape.operation == TLOG_OP_MATCHED_PROBE)
        return TLOG_TALLY_TIMES;
    return next->flags == TLOG_OUTCOME_PLAIN     ? TLOG_TALLY_BLOCKING
           : next->flags == TLOG_OUTCOME_STARTED ? TLOG_TALLY_STARTS
           : next->flags == TLOG_OUTCOME_RESULT  ? TLOG_TALLY_RESULTS
                                                 : TLOG_TALLY_TIMES;
}

/* NULL if the call needs more than sums. */
__attribute__((noinline)) static struct tlog_fold_tally *
find_or_add(struct tlog_fold *fold, const struct tlog_record *entry, uint64_t key)
{
    uint16_t *const buckets = fold->hints.tally_buckets;
    size_t bucket = key >> BUCKET_SHIFT;
    for (; buckets[bucket]; bucket = (bucket + 1) % TLOG_COUNT_OF(fold->hints.tally_buckets))
        if (fold->hints.tallies[buckets[bucket]].key == key)
            return &fold->hints.tallies[buckets[bucket]];
    const struct tlog_fold_slot *slot = tlog_fold_slot(fold, entry->slot);
    if (entry->flags || (entry[1].kind != TLOG_RECORD_LEAVE && !has_no_time(entry[1].kind)) ||
        !slot || fold->rows[slot->row].traits & ~TLOG_FOLD_USUAL_TRAITS)
        return NULL;
    if (is_full(fold)) {
        tlog_fold_release_tallies(fold);
        bucket = key >> BUCKET_SHIFT;
    }
    struct tlog_fold_tally *tally =
        new_tally(fold, kind_of(slot, entry + 1), slot, slot->row, (int32_t)entry->arg);
    tally->key = key;
    tally->bucket = (uint16_t)bucket;
    buckets[bucket] = (uint16_t)fold->hints.last_tally;
    return tally;
}

__attribute__((noinline)) static void change_channels(struct tlog_fold *fold,
                                                      struct tlog_fold_tally *tally, bool skips)
{
    const uint32_t before = fold->hints.evictions;
    fold->hints.has_flood |= skips;
    tally->skips_channels = skips;
    release_channels(tally);
    hold_channels(fold, tally);
    if (!skips)
        tally->evictions = fold->hints.evictions != before ? tally->evictions + 1 : 0;
}

TLOG_INLINE bool lasts(const struct tlog_fold *fold, int32_t tag)
{
    return fold->hints.lasting_tags[(uint32_t)tag % TLOG_FOLD_TAG_CLASSES];
}

TLOG_INLINE void follow_tags(struct tlog_fold *fold, struct tlog_fold_tally *tally, int32_t tag)
{
    struct tlog_shape *shape = &tally->slot.shape;
    if (TLOG_LIKELY(tally->tag == tag && shape->detail == tally->live_shape->detail))
        return;
    tally->tag = tag;
    bool skips = tally->evictions >= FLOOD_EVICTIONS && !lasts(fold, tag);
    if (shape->operation == TLOG_OP_SENDRECV) {
        shape->detail = tally->live_shape->detail; /* its second tag */
        skips &= !lasts(fold, shape->detail);
    }
    if (!skips || !tally->skips_channels)
        change_channels(fold, tally, skips);
}

/* The sizes are read one by one, as a wide load of what was just stored would stall. */
TLOG_INLINE struct tlog_fold_amount count_sizes(struct tlog_fold *fold,
                                                struct tlog_fold_tally *tally)
{
    struct tlog_fold_amount one = {1, tally->live_shape->sent, tally->live_shape->received};
    TLOG_KEEP_IN_REGISTER(one.sent);
    TLOG_KEEP_IN_REGISTER(one.received);
    tally->amount.count++;
    tally->amount.sent += one.sent;
    tally->amount.received += one.received;
    if (tally->sends)
        tlog_fold_add_size(fold, one.sent, 1);
    return one;
}

TLOG_INLINE void count_blocking(struct tlog_fold *fold, struct tlog_fold_tally *tally)
{
    count_sizes(fold, tally);
    tally->channels[0]->count++;
    if (TLOG_UNLIKELY(tally->channels[1]))
        tally->channels[1]->count++;
}

TLOG_INLINE void count_start(struct tlog_fold *fold, struct tlog_fold_tally *tally, uint32_t id,
                             bool may_restart)
{
    struct tlog_fold_request *request = &fold->recent[id % TLOG_RECENT_REQUESTS];
    TLOG_KEEP_IN_REGISTER(request);
    if (TLOG_UNLIKELY(request->is_active))
        tlog_fold_keep_older(fold, request);
    const struct tlog_fold_amount sizes = count_sizes(fold, tally);
    request->slot = tally->slot;
    request->slot.shape.sent = sizes.sent;
    request->slot.shape.received = sizes.received;
    request->id = id;
    request->tag = tally->tag;
    request->is_active = true;
    request->may_restart = may_restart;
    request->places[0] = request->places[1] = (uint32_t)tally->channels[0]->count++;
    if (TLOG_UNLIKELY(tally->channels[1]))
        request->places[1] = (uint32_t)tally->channels[1]->count++;
}

/* Whether a receive has turned out as it was asked for. */
TLOG_INLINE bool is_as_asked(const struct tlog_fold_tally *tally, const struct tlog_record *entry)
{
    const struct tlog_shape *shape = &tally->slot.shape;
    const int32_t tag = shape->operation == TLOG_OP_SENDRECV ? shape->detail : tally->tag;
    return entry[1].slot == entry->slot && (int32_t)entry[1].arg == tag;
}

__attribute__((noinline)) static struct tlog_fold_tally *new_restart_tally(struct tlog_fold *fold,
                                                                           uint32_t earlier_id)
{
    const struct tlog_fold_request *earlier = &fold->recent[earlier_id % TLOG_RECENT_REQUESTS];
    if (earlier->id != earlier_id)
        return NULL;
    if (is_full(fold))
        tlog_fold_release_tallies(fold);
    struct tlog_fold_tally *tally = new_tally(fold, TLOG_TALLY_STARTS, &earlier->slot,
                                              (uint16_t)fold->head.call_row, earlier->tag);
    tally->live_shape = &tally->slot.shape;
    return tally;
}

/* A persistent request's tally has as its key the id that it got last, and the row of that call. */
TLOG_INLINE void restart(struct tlog_fold *fold, const struct tlog_record *record)
{
    const uint64_t row = (uint64_t)(fold->head.call_row + 1) << 32;
    uint32_t earlier = (uint32_t)record->time;
    for (uint32_t id = record->arg, end = id + record->slot + 1; id != end; id++, earlier++) {
        struct tlog_fold_tally *tally = fold->hints.restarts[earlier % TLOG_RECENT_REQUESTS];
        if (TLOG_UNLIKELY(!tally || tally->key != row + earlier) &&
            !(tally = new_restart_tally(fold, earlier)))
            continue;
        fold->recent[earlier % TLOG_RECENT_REQUESTS].may_restart = false;
        tally->key = row + id;
        fold->hints.restarts[id % TLOG_RECENT_REQUESTS] = tally;
        count_start(fold, tally, id, true);
    }
}

/* As tlog_fold_end without a result, but quick for sends, receives and collectives. */
TLOG_INLINE void complete(struct tlog_fold *fold, uint32_t id)
{
    struct tlog_fold_request *request = &fold->recent[id % TLOG_RECENT_REQUESTS];
    TLOG_KEEP_IN_REGISTER(request);
    const struct tlog_fold_slot *slot = &request->slot;
    const uint8_t operation = slot->shape.operation;
    if (TLOG_UNLIKELY(request->id != id || !request->is_active || !slot->has_comm))
        return tlog_fold_end(fold, id, TLOG_ACTION_COMPLETED, NULL, 0);
    if (operation == TLOG_OP_RECEIVE && slot->shape.source >= 0) {
        tlog_fold_add_bytes(fold, slot->row, TLOG_BYTES_RECEIVED, slot->shape.received);
    } else if (operation != TLOG_OP_SEND) {
        if (TLOG_UNLIKELY(!TLOG_OP_IS_COLLECTIVE(operation)))
            return tlog_fold_end(fold, id, TLOG_ACTION_COMPLETED, NULL, 0);
        tlog_fold_add_bytes(fold, slot->row, TLOG_BYTES_SENT, slot->shape.sent);
        tlog_fold_add_bytes(fold, slot->row, TLOG_BYTES_RECEIVED, slot->shape.received);
    }
    request->is_active = false;
    fold->head.call_completes |= TLOG_COMPLETES_OTHER;
}

TLOG_INLINE void take_untimed(struct tlog_fold *fold, const struct tlog_record *record)
{
    if (record->kind == TLOG_RECORD_AWAITS)
        return;
    if (record->kind == TLOG_RECORD_COMPLETED) {
        fold->head.events += record->slot;
        for (uint32_t id = record->arg, end = id + record->slot + 1; id != end; id++)
            complete(fold, id);
    } else if (record->kind == TLOG_RECORD_RESTARTED) {
        fold->head.events += record->slot;
        restart(fold, record);
    } else if (record->kind == TLOG_RECORD_ACTION) {
        tlog_fold_action(fold, record);
    } else {
        tlog_fold_update_slot(fold, record);
    }
}

/* The operations of a call whose tally does not count them. */
__attribute__((noinline)) static void take_operations(struct tlog_fold *fold,
                                                      const struct tlog_record *entry,
                                                      const struct tlog_record *leave,
                                                      uint64_t length)
{
    struct tlog_fold_head *head = &fold->head;
    head->call_completes = 0;
    for (const struct tlog_record *record = entry + 1; record < leave; record++)
        take_untimed(fold, record);
    if (leave->flags == TLOG_OUTCOME_COMPLETED && leave->slot == TLOG_SLOT_AS_STARTED)
        complete(fold, entry->arg);
    else if (leave->flags != TLOG_OUTCOME_NONE)
        tlog_fold_outcome(fold, entry, leave);
    if (TLOG_UNLIKELY(head->call_completes == TLOG_COMPLETES_IO) &&
        !fold->rows[head->call_row].traits) {
        head->spent[TLOG_IN_CALL] -= length;
        head->spent[TLOG_IN_IO] += length;
    }
}

/* A hash of all that a tally's calls have in common: the slot as it is now, but for its sizes; the
 * kind of the next record; and the tag's lowest bits. */
TLOG_INLINE uint64_t key_of(const struct tlog_fold *fold, const struct tlog_record *entry)
{
    const int dropped_bits = fold->hints.has_flood ? 32 : 32 - TLOG_TALLY_TAG_BITS;
    uint64_t first_half;
    uint16_t next_kind;
    memcpy(&first_half, entry, sizeof first_half);
    memcpy(&next_kind, entry + 1, sizeof next_kind);
    return ((first_half << dropped_bits) + next_kind) * TLOG_HASH_MULTIPLIER +
           fold->hints.slot_hashes[entry->slot % TLOG_SHAPE_SLOTS];
}

const struct tlog_record *tlog_fold_usual_calls(struct tlog_fold *fold,
                                                const struct tlog_record *record,
                                                const struct tlog_record *end)
{
    struct tlog_fold_head *head = &fold->head;
    uint64_t now = head->now, computing = 0;
    const struct tlog_record *const last = end - 1;
    struct tlog_fold_tally *tally = fold->hints.tallies;
    tally->next = tally;
    while (record < last) {
        if (record->kind != TLOG_RECORD_ENTER) {
            if (TLOG_UNLIKELY(!tlog_is_shape_update(record)))
                break;
            tlog_fold_update_slot(fold, record++);
            continue;
        }
        const uint64_t key = key_of(fold, record);
        struct tlog_fold_tally *const previous = tally;
        tally = previous->next;
        if (TLOG_UNLIKELY(tally->key != key)) {
            tally = &fold->hints.tallies[fold->hints.tally_buckets[key >> BUCKET_SHIFT]];
            if (TLOG_UNLIKELY(tally->key != key) && !(tally = find_or_add(fold, record, key)))
                break;
            previous->next = tally;
        }
        const struct tlog_record *leave = record + 1;
        if (tally->kind == TLOG_TALLY_TIMES) {
            while (leave < last && has_no_time(leave->kind))
                leave++;
            if (TLOG_UNLIKELY(leave->kind != TLOG_RECORD_LEAVE))
                break;
        } else {
            follow_tags(fold, tally, (int32_t)record->arg);
        }
        const uint64_t entered = record->time > now ? record->time : now;
        const uint64_t left = leave->time + head->clock.between_calls;
        if (TLOG_UNLIKELY(left >= head->next_mark || left < entered))
            break;
        struct tlog_fold_row *row = tally->row;
        row->computing += entered - now;
        computing += entered - now;
        row->time += left - entered;
        if (TLOG_UNLIKELY(left - entered > row->longest))
            row->longest = left - entered;
        row->count++;
        now = left;
        if (tally->kind == TLOG_TALLY_STARTS) {
            count_start(fold, tally, leave->arg, false);
        } else if (tally->kind == TLOG_TALLY_BLOCKING ||
                   (tally->kind == TLOG_TALLY_RESULTS && is_as_asked(tally, record))) {
            count_blocking(fold, tally);
        } else {
            head->call_row = tally->slot.row;
            take_operations(fold, record, leave, left - entered);
        }
        record = leave + 1;
    }
    head->spent[TLOG_COMPUTING] += computing;
    head->spent[TLOG_IN_CALL] += now - head->now - computing;
    head->now = now;
    head->call_row = 0;
    return record;
}

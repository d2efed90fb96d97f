#include "libtrace/format/summary/operations.h"

#include "libtrace/format/summary/channels.h"

/* How many places an entry of a table may have. */
enum { PAIR_WAYS = 32, OLDER_REQUEST_WAYS = 32 };

static bool is_io(const struct tlog_shape *shape)
{
    return shape->operation == TLOG_OP_FILE_READ || shape->operation == TLOG_OP_FILE_WRITE;
}

/* Returns the position of the first of them. */
static uint64_t pass(struct tlog_fold *fold, struct tlog_channel_key key, int64_t count)
{
    struct tlog_fold_channel *channel = tlog_fold_use_channel(fold, key);
    const uint64_t first = channel->count;
    channel->count += (uint64_t)count * (uint64_t)tlog_fold_weight(fold);
    return first;
}

/* Returns the index plus 1, or 0. */
static uint16_t find_pair(struct tlog_fold *fold, const struct tlog_shape *shape)
{
    int32_t peer = tlog_fold_world_rank(tlog_fold_comm(fold, shape->comm), shape->peer);
    uint32_t kind = shape->operation == TLOG_OP_GET ? TLOG_PAIR_GETS
                    : tlog_shape_sends(shape)       ? TLOG_PAIR_MESSAGES
                                                    : TLOG_PAIR_PUTS;
    size_t home = tlog_fold_hash((uint32_t)peer, kind);
    for (size_t way = 0; peer >= 0 && way < PAIR_WAYS; way++) {
        struct tlog_pair_totals *pair = &fold->pairs[(home + way) % TLOG_FOLD_PAIRS];
        if (!pair->kind)
            *pair = (struct tlog_pair_totals){.peer = peer, .kind = kind};
        if (pair->peer == peer && pair->kind == kind)
            return (uint16_t)(pair - fold->pairs + 1);
    }
    fold->head.flags |= TLOG_LOST_PAIRS;
    return 0;
}

/* One call site often sends to each neighbour in turn. */
__attribute__((noinline)) static uint16_t pair_of(struct tlog_fold *fold,
                                                  const struct tlog_shape *shape)
{
    if (!tlog_shape_sends(shape))
        return find_pair(fold, shape);
    struct tlog_fold_known_pair *known =
        &fold->hints.pairs[(shape->comm * 37 + (uint32_t)shape->peer) % TLOG_FOLD_KNOWN_PAIRS];
    if (!known->pair || known->comm != shape->comm || known->peer != shape->peer)
        *known = (struct tlog_fold_known_pair){shape->comm, shape->peer, find_pair(fold, shape)};
    return known->pair;
}

TLOG_INLINE struct tlog_fold_amount amount_of(const struct tlog_shape *shape, int64_t count)
{
    const uint64_t times = (uint64_t)count;
    return (struct tlog_fold_amount){times, shape->sent * times, shape->received * times};
}

TLOG_INLINE void add_to_pair(struct tlog_fold *fold, struct tlog_fold_slot *slot, uint64_t count,
                             uint64_t bytes)
{
    if (slot->pair || (slot->pair = pair_of(fold, &slot->shape)))
        tlog_add_traffic(&fold->pairs[(slot->pair - 1U) % TLOG_FOLD_PAIRS].traffic, count, bytes);
}

static void add_io(struct tlog_fold *fold, uint32_t row, const struct tlog_shape *shape,
                   struct tlog_fold_amount amount)
{
    if (shape->operation == TLOG_OP_FILE_READ)
        tlog_fold_add_bytes(fold, row, TLOG_BYTES_READ, amount.received);
    else if (shape->operation == TLOG_OP_FILE_WRITE)
        tlog_fold_add_bytes(fold, row, TLOG_BYTES_WRITTEN, amount.sent);
}

/* The bytes that are known at an operation's start. */
TLOG_INLINE void add_outgoing_bytes(struct tlog_fold *fold, uint32_t row,
                                    struct tlog_fold_slot *slot, struct tlog_fold_amount amount)
{
    const struct tlog_shape *shape = &slot->shape;
    if (tlog_shape_sends(shape)) {
        tlog_fold_add_bytes(fold, row, TLOG_BYTES_SENT, amount.sent);
        add_to_pair(fold, slot, amount.count, amount.sent);
    } else if (shape->operation >= TLOG_OP_PUT && shape->operation <= TLOG_OP_COMPARE_AND_SWAP &&
               shape->peer >= 0) {
        uint64_t bytes = (shape->operation == TLOG_OP_GET ? 0 : amount.sent) +
                         (shape->operation == TLOG_OP_PUT ? 0 : amount.received);
        tlog_fold_add_bytes(fold, row, TLOG_BYTES_ONE_SIDED, bytes);
        add_to_pair(fold, slot, amount.count, bytes);
    } else if (is_io(shape)) {
        add_io(fold, row, shape, amount);
    }
}

/* Those that are known at its end. */
TLOG_INLINE void add_result_bytes(struct tlog_fold *fold, uint32_t row,
                                  const struct tlog_shape *shape, struct tlog_fold_amount amount)
{
    if (TLOG_OP_IS_COLLECTIVE(shape->operation))
        tlog_fold_add_bytes(fold, row, TLOG_BYTES_SENT, amount.sent);
    if (TLOG_OP_IS_COLLECTIVE(shape->operation) || tlog_shape_receives(shape))
        tlog_fold_add_bytes(fold, row, TLOG_BYTES_RECEIVED, amount.received);
}

TLOG_INLINE void add_outgoing(struct tlog_fold *fold, uint32_t row, struct tlog_fold_slot *slot,
                              int64_t count)
{
    if (!row)
        return;
    if (tlog_shape_sends(&slot->shape))
        tlog_fold_add_size(fold, slot->shape.sent, (uint64_t)count);
    add_outgoing_bytes(fold, row, slot, amount_of(&slot->shape, count));
}

TLOG_INLINE void add_result(struct tlog_fold *fold, uint32_t row, const struct tlog_shape *asked,
                            const struct tlog_shape *result, int64_t count)
{
    add_result_bytes(fold, row, result, amount_of(result, count));
    if (is_io(result)) {
        add_io(fold, row, asked, amount_of(asked, -count));
        add_io(fold, row, result, amount_of(result, count));
    }
}

void tlog_fold_add_tally(struct tlog_fold *fold, struct tlog_fold_tally *tally)
{
    struct tlog_fold_slot *slot = &tally->slot;
    if (tally->kind == TLOG_TALLY_STARTS)
        fold->head.requests += tally->amount.count;
    if (!slot->has_comm || !slot->row || tally->amount.count == 0)
        return;
    if (tally->kind != TLOG_TALLY_STARTS)
        add_result_bytes(fold, slot->row, &slot->shape, tally->amount);
    add_outgoing_bytes(fold, slot->row, slot, tally->amount);
}

void tlog_fold_blocking(struct tlog_fold *fold, struct tlog_fold_slot *asked, int32_t tag,
                        const struct tlog_fold_slot *result, int32_t result_tag)
{
    const uint32_t row = fold->head.call_row;
    if (asked->has_comm)
        add_outgoing(fold, row, asked, tlog_fold_weight(fold));
    if (asked->has_comm && tlog_shape_sends(&asked->shape))
        pass(fold, tlog_channel_key(&asked->shape, TLOG_CHANNEL_SENDS, tag), 1);
    if (!result || !result->has_comm || result->shape.operation == TLOG_OP_MATCHED_PROBE)
        return;
    add_result(fold, row, &asked->shape, &result->shape, tlog_fold_weight(fold));
    if (tlog_shape_is_collective(&result->shape))
        pass(fold, tlog_channel_key(&result->shape, TLOG_CHANNEL_COLLECTIVES, 0), 1);
    else if (tlog_shape_receives(&result->shape))
        pass(fold, tlog_channel_key(&result->shape, TLOG_CHANNEL_RECEIVES, result_tag), 1);
}

/* Consecutive requests get consecutive entries. Only after a collision are they scattered. */
static struct tlog_fold_request *older_place(struct tlog_fold *fold, uint32_t id, uint32_t way)
{
    return &fold->older[(id + way * (tlog_fold_hash(id, 0) | 1)) % TLOG_FOLD_OLDER_REQUESTS];
}

__attribute__((noinline)) static struct tlog_fold_request *find_older(struct tlog_fold *fold,
                                                                      uint32_t id)
{
    for (uint32_t way = 0; fold->head.has_older_requests && way < OLDER_REQUEST_WAYS; way++) {
        struct tlog_fold_request *request = older_place(fold, id, way);
        if (request->id == id && request->is_active)
            return request;
    }
    return NULL;
}

struct tlog_fold_request *tlog_fold_find_request(struct tlog_fold *fold, uint32_t id)
{
    struct tlog_fold_request *request = &fold->recent[id % TLOG_RECENT_REQUESTS];
    if (request->id != id)
        return find_older(fold, id);
    return request->is_active ? request : NULL;
}

/* Without a free entry the oldest is dropped; another thread has probably completed it. */
void tlog_fold_keep_older(struct tlog_fold *fold, const struct tlog_fold_request *request)
{
    struct tlog_fold_request *place = older_place(fold, request->id, 0);
    for (uint32_t way = 1; place->is_active && way < OLDER_REQUEST_WAYS; way++) {
        struct tlog_fold_request *other = older_place(fold, request->id, way);
        if (!other->is_active || (int32_t)(other->id - place->id) < 0)
            place = other;
    }
    if (place->is_active)
        fold->head.flags |= TLOG_LOST_CHANNELS;
    *place = *request;
    fold->head.has_older_requests = true;
}

static struct tlog_fold_request *start(struct tlog_fold *fold, struct tlog_fold_slot *slot,
                                       uint32_t id, int32_t tag)
{
    struct tlog_fold_request *request = &fold->recent[id % TLOG_RECENT_REQUESTS];
    if (request->is_active)
        tlog_fold_keep_older(fold, request);
    *request = (struct tlog_fold_request){.slot = *slot, .id = id, .tag = tag, .is_active = true};
    request->slot.row = (uint16_t)fold->head.call_row;
    fold->head.requests += (uint64_t)tlog_fold_weight(fold);
    if (!slot->has_comm)
        return request;
    add_outgoing(fold, fold->head.call_row, slot, tlog_fold_weight(fold));
    struct tlog_channel_key keys[2];
    tlog_fold_keys(&slot->shape, tag, keys);
    for (int side = 0; side < 2; side++)
        if (keys[side].comm)
            request->places[side] = (uint32_t)pass(fold, keys[side], 1);
    return request;
}

static void cancel(struct tlog_fold *fold, struct tlog_fold_request *request)
{
    struct tlog_channel_key keys[2];
    tlog_fold_keys(&request->slot.shape, request->tag, keys);
    add_outgoing(fold, request->slot.row, &request->slot, -tlog_fold_weight(fold));
    for (int side = 0; side < 2; side++)
        if (keys[side].comm)
            pass(fold, keys[side], -1);
}

/* Another thread has started it, or it was one of too many. Its bytes go to this call. */
static void end_unknown(struct tlog_fold *fold, const struct tlog_fold_slot *result)
{
    add_result(fold, fold->head.call_row, &result->shape, &result->shape, tlog_fold_weight(fold));
    /* It has been counted, unless it was a wildcard. */
    if (tlog_shape_receives(&result->shape))
        fold->head.flags |= TLOG_LOST_CHANNELS;
}

void tlog_fold_end(struct tlog_fold *fold, uint32_t id, enum tlog_action_kind how,
                   const struct tlog_fold_slot *result, int32_t tag)
{
    struct tlog_fold_request *request = tlog_fold_find_request(fold, id);
    if (!request) {
        if (result && result->has_comm && how == TLOG_ACTION_COMPLETED)
            end_unknown(fold, result);
        return;
    }
    request->is_active = false;
    if (!request->slot.has_comm)
        return;
    const struct tlog_shape *asked = &request->slot.shape;
    fold->head.call_completes |= is_io(asked) ? TLOG_COMPLETES_IO : TLOG_COMPLETES_OTHER;
    if (how == TLOG_ACTION_CANCELLED)
        cancel(fold, request);
    if (how != TLOG_ACTION_COMPLETED)
        return;
    add_result(fold, request->slot.row, asked, result ? &result->shape : asked,
               tlog_fold_weight(fold));
    int32_t asked_tag = asked->operation == TLOG_OP_SENDRECV ? asked->detail : request->tag;
    if (result && tlog_shape_receives(&result->shape) &&
        (asked->source == TLOG_ANY || asked_tag == TLOG_ANY))
        pass(fold, tlog_channel_key(&result->shape, TLOG_CHANNEL_RECEIVES, tag), 1);
}

void tlog_fold_outcome(struct tlog_fold *fold, const struct tlog_record *entry,
                       const struct tlog_record *leave)
{
    struct tlog_fold_slot *asked = &fold->slots[entry->slot];
    struct tlog_fold_slot *result = tlog_fold_slot(fold, leave->slot);
    int32_t tag = (int32_t)entry->arg;
    if (leave->flags == TLOG_OUTCOME_PLAIN)
        tlog_fold_blocking(fold, asked, tag, asked,
                           asked->shape.operation == TLOG_OP_SENDRECV ? asked->shape.detail : tag);
    else if (leave->flags == TLOG_OUTCOME_RESULT && result)
        tlog_fold_blocking(fold, asked, tag, result, (int32_t)leave->arg);
    else if (leave->flags == TLOG_OUTCOME_COMPLETED && !result)
        tlog_fold_end(fold, entry->arg, TLOG_ACTION_COMPLETED, NULL, 0);
    else if (leave->flags == TLOG_OUTCOME_COMPLETED)
        tlog_fold_end(fold, entry->arg, TLOG_ACTION_COMPLETED, result, (int32_t)leave->arg);
    else if (leave->flags != TLOG_OUTCOME_STARTED)
        return;
    else if (asked->shape.operation != TLOG_OP_MATCHED_PROBE)
        start(fold, asked, leave->arg, tag);
    else if (result)
        start(fold, result, leave->arg, result->shape.detail);
}

void tlog_fold_action(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_action action;
    memcpy(&action, record, sizeof action);
    struct tlog_fold_slot *slot = tlog_fold_slot(fold, action.slot);
    if (!slot || action.request == 0)
        return;
    /* Persistent requests never start in a call's last record. */
    if (action.action == TLOG_ACTION_STARTED)
        start(fold, slot, action.request, action.tag)->may_restart = true;
    else
        tlog_fold_end(fold, action.request, action.action, slot, action.tag);
}

void tlog_fold_many_requests(struct tlog_fold *fold, const struct tlog_record *record)
{
    fold->head.events += record->slot * (uint64_t)tlog_fold_weight(fold);
    for (uint32_t index = 0; index <= record->slot; index++) {
        const uint32_t earlier_id = (uint32_t)record->time + index - fold->hints.further_requests;
        struct tlog_fold_request *earlier = &fold->recent[earlier_id % TLOG_RECENT_REQUESTS];
        if (record->kind == TLOG_RECORD_COMPLETED) {
            tlog_fold_end(fold, record->arg + index, TLOG_ACTION_COMPLETED, NULL, 0);
        } else if (earlier->id == earlier_id) {
            earlier->may_restart = false;
            start(fold, &earlier->slot, record->arg + index, earlier->tag)->may_restart = true;
        }
    }
}

void tlog_fold_skipped(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_skipped skipped;
    memcpy(&skipped, record, sizeof skipped);
    const struct tlog_fold_slot *slot = tlog_fold_slot(fold, skipped.slot);
    if (!slot || !slot->has_comm)
        return;
    struct tlog_channel_key keys[2];
    tlog_fold_keys(&slot->shape, skipped.tag, keys);
    for (int side = 0; side < 2; side++)
        if (keys[side].comm)
            pass(fold, keys[side], skipped.count);
}

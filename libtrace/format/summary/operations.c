/* The bytes of operations, their requests, and how many have passed on each channel. Bytes belong
 * to the call that starts an operation, though those that arrive are known only at its end. */
#include "libtrace/format/summary/parts.h"

/* How many places an entry of a table may have. */
enum { WAYS = 8, OLDER_REQUEST_WAYS = 32 };

/* Compiles a statement once for each frequent kind of operation, without the others' tests. The
 * shape must be a local copy, or any store could have changed it. */
#define BY_OPERATION(shape, statement)                                                             \
    do {                                                                                           \
        if ((shape).operation == TLOG_OP_SEND)                                                     \
            statement;                                                                             \
        else if ((shape).operation == TLOG_OP_RECEIVE)                                             \
            statement;                                                                             \
        else if (TLOG_OP_IS_COLLECTIVE((shape).operation))                                         \
            statement;                                                                             \
        else                                                                                       \
            statement;                                                                             \
    } while (0)

TLOG_FOLD_INLINE bool sends(const struct tlog_shape *shape)
{
    return (shape->operation == TLOG_OP_SEND || shape->operation == TLOG_OP_SENDRECV) &&
           shape->peer >= 0;
}

TLOG_FOLD_INLINE bool receives(const struct tlog_shape *shape)
{
    return (shape->operation == TLOG_OP_RECEIVE || shape->operation == TLOG_OP_SENDRECV ||
            shape->operation == TLOG_OP_MATCHED_PROBE) &&
           shape->source >= 0;
}

TLOG_FOLD_INLINE bool is_collective(const struct tlog_shape *shape)
{
    return TLOG_OP_IS_COLLECTIVE(shape->operation) || shape->operation == TLOG_OP_FENCE ||
           shape->operation == TLOG_OP_WINDOW_FREE;
}

TLOG_FOLD_INLINE bool is_io(const struct tlog_shape *shape)
{
    return shape->operation == TLOG_OP_FILE_READ || shape->operation == TLOG_OP_FILE_WRITE;
}

TLOG_FOLD_INLINE struct tlog_channel_key key_of(const struct tlog_shape *shape,
                                                enum tlog_channel_kind kind, int32_t tag)
{
    bool is_numbered = shape->operation <= TLOG_OP_RECEIVE || kind == TLOG_CHANNEL_COLLECTIVES;
    return (struct tlog_channel_key){shape->comm,
                                     kind == TLOG_CHANNEL_SENDS      ? shape->peer
                                     : kind == TLOG_CHANNEL_RECEIVES ? shape->source
                                                                     : 0,
                                     kind == TLOG_CHANNEL_COLLECTIVES ? 0 : tag,
                                     kind | (is_numbered ? (uint32_t)shape->detail << 2 : 0)};
}

TLOG_FOLD_INLINE void find_keys(const struct tlog_shape *shape, int32_t tag,
                                struct tlog_channel_key keys[2])
{
    keys[0] = keys[1] = (struct tlog_channel_key){0};
    if (sends(shape))
        keys[0] = key_of(shape, TLOG_CHANNEL_SENDS, tag);
    else if (is_collective(shape))
        keys[0] = key_of(shape, TLOG_CHANNEL_COLLECTIVES, 0);
    tag = shape->operation == TLOG_OP_SENDRECV ? shape->detail : tag;
    if (receives(shape) && tag != TLOG_ANY)
        keys[1] = key_of(shape, TLOG_CHANNEL_RECEIVES, tag);
}

void tlog_fold_keys(const struct tlog_shape *shape, int32_t tag, struct tlog_channel_key keys[2])
{
    find_keys(shape, tag, keys);
}

TLOG_FOLD_INLINE bool are_equal(struct tlog_channel_key a, struct tlog_channel_key b)
{
    return ((a.comm ^ b.comm) | (uint32_t)(a.peer ^ b.peer) | (uint32_t)(a.tag ^ b.tag) |
            (a.kind_and_number ^ b.kind_and_number)) == 0;
}

TLOG_FOLD_INLINE size_t home_of(struct tlog_channel_key key)
{
    return tlog_fold_hash((uint64_t)key.comm << 32 | (uint32_t)key.peer,
                          (uint64_t)key.kind_and_number << 32 | (uint32_t)key.tag) %
           (TLOG_FOLD_CHANNELS - WAYS);
}

const struct tlog_fold_channel *tlog_fold_find_channel(const struct tlog_fold *fold,
                                                       struct tlog_channel_key key)
{
    const struct tlog_fold_channel *home = &fold->channels[home_of(key)];
    for (int way = 0; key.comm && way < WAYS; way++)
        if (are_equal(home[way].key, key))
            return &home[way];
    return NULL;
}

/* A new channel takes the place of the one that has been silent for longest. */
TLOG_FOLD_INLINE struct tlog_fold_channel *replace_oldest(struct tlog_fold *fold,
                                                          struct tlog_fold_channel *home)
{
    /* The way is in the low bits, which spares a branch that cannot be predicted. */
    uint64_t least = UINT64_MAX;
#pragma GCC unroll 8
    for (uint64_t way = 0; way < WAYS; way++) {
        uint64_t order = home[way].used * WAYS + way;
        least = order < least ? order : least;
    }
    struct tlog_fold_channel *oldest = &home[least % WAYS];
    if (oldest->key.comm)
        fold->head.flags |= TLOG_LOST_CHANNELS;
    oldest->count = 0;
    return oldest;
}

__attribute__((noinline)) static struct tlog_fold_channel *
find_or_add(struct tlog_fold *fold, struct tlog_fold_channel *home, struct tlog_channel_key key)
{
#pragma GCC unroll 8
    for (int way = 1; way < WAYS; way++)
        if (__builtin_expect(home[way].key.tag == key.tag, 0) && are_equal(home[way].key, key))
            return &home[way];
    struct tlog_fold_channel *channel = replace_oldest(fold, home);
    channel->key = key;
    return channel;
}

/* Returns the position of the first of them. */
TLOG_FOLD_INLINE uint64_t pass(struct tlog_fold *fold, struct tlog_channel_key key, int64_t count)
{
    struct tlog_fold_channel *channel = &fold->channels[home_of(key)];
    if (__builtin_expect(!are_equal(channel->key, key), 0))
        channel = find_or_add(fold, channel, key);
    const bool stays = key.kind_and_number % 4 == TLOG_CHANNEL_COLLECTIVES;
    channel->used = fold->head.events + (stays ? TLOG_CHANNEL_STAYS : 0);
    const uint64_t first = channel->count;
    channel->count += (uint64_t)count * tlog_fold_weight(fold);
    return first;
}

/* Returns the index plus 1, or 0. */
static uint16_t find_pair(struct tlog_fold *fold, const struct tlog_shape *shape)
{
    int32_t peer = tlog_fold_world_rank(tlog_fold_comm(fold, shape->comm), shape->peer);
    uint32_t kind = shape->operation == TLOG_OP_GET ? TLOG_PAIR_GETS
                    : sends(shape)                  ? TLOG_PAIR_MESSAGES
                                                    : TLOG_PAIR_PUTS;
    size_t home = tlog_fold_hash((uint32_t)peer, kind);
    for (size_t way = 0; peer >= 0 && way < 4 * WAYS; way++) {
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
    if (!sends(shape))
        return find_pair(fold, shape);
    struct tlog_fold_known_pair *known =
        &fold->hints.pairs[(shape->comm * 37 + (uint32_t)shape->peer) % TLOG_FOLD_KNOWN_PAIRS];
    if (!known->pair || known->comm != shape->comm || known->peer != shape->peer)
        *known = (struct tlog_fold_known_pair){shape->comm, shape->peer, find_pair(fold, shape)};
    return known->pair;
}

TLOG_FOLD_INLINE void add_bytes(struct tlog_fold *fold, uint32_t row, enum tlog_byte_kind kind,
                                uint64_t bytes)
{
    bytes *= tlog_fold_weight(fold);
    /* Row 0 is no call, as while recording is paused. */
    fold->rows[row].bytes += bytes;
    fold->head.bytes[kind] += row ? bytes : 0;
}

TLOG_FOLD_INLINE void add_traffic(const struct tlog_fold *fold, struct tlog_message_totals *traffic,
                                  uint64_t bytes, int sign)
{
    const uint64_t messages = (uint64_t)sign * tlog_fold_weight(fold);
    traffic->messages += messages;
    traffic->bytes += bytes * messages;
}

TLOG_FOLD_INLINE void add_to_pair(struct tlog_fold *fold, struct tlog_fold_slot *slot,
                                  uint64_t bytes, int sign)
{
    if (slot->pair || (slot->pair = pair_of(fold, &slot->shape)))
        add_traffic(fold, &fold->pairs[(slot->pair - 1) % TLOG_FOLD_PAIRS].traffic, bytes, sign);
}

TLOG_FOLD_INLINE void add_io(struct tlog_fold *fold, uint32_t row, const struct tlog_shape *shape,
                             int sign)
{
    if (shape->operation == TLOG_OP_FILE_READ)
        add_bytes(fold, row, TLOG_BYTES_READ, shape->received * (uint64_t)sign);
    else if (shape->operation == TLOG_OP_FILE_WRITE)
        add_bytes(fold, row, TLOG_BYTES_WRITTEN, shape->sent * (uint64_t)sign);
}

/* What is known at an operation's start. A `sign` of -1 takes it back. */
TLOG_FOLD_INLINE void add_outgoing(struct tlog_fold *fold, uint32_t row,
                                   struct tlog_fold_slot *slot, const struct tlog_shape *shape,
                                   int sign)
{
    if (!row)
        return;
    if (sends(shape)) {
        add_bytes(fold, row, TLOG_BYTES_SENT, shape->sent * (uint64_t)sign);
        add_traffic(fold, &fold->head.sizes[shape->sent ? 64 - __builtin_clzll(shape->sent) : 0],
                    shape->sent, sign);
        add_to_pair(fold, slot, shape->sent, sign);
    } else if (shape->operation >= TLOG_OP_PUT && shape->operation <= TLOG_OP_COMPARE_AND_SWAP &&
               shape->peer >= 0) {
        uint64_t bytes = (shape->operation == TLOG_OP_GET ? 0 : shape->sent) +
                         (shape->operation == TLOG_OP_PUT ? 0 : shape->received);
        add_bytes(fold, row, TLOG_BYTES_ONE_SIDED, bytes * (uint64_t)sign);
        add_to_pair(fold, slot, bytes, sign);
    } else if (is_io(shape)) {
        add_io(fold, row, shape, sign);
    }
}

/* What is known at its end. */
TLOG_FOLD_INLINE void add_result(struct tlog_fold *fold, uint32_t row,
                                 const struct tlog_shape *asked, const struct tlog_shape *result)
{
    if (TLOG_OP_IS_COLLECTIVE(result->operation)) {
        add_bytes(fold, row, TLOG_BYTES_SENT, result->sent);
        add_bytes(fold, row, TLOG_BYTES_RECEIVED, result->received);
    } else if (receives(result)) {
        add_bytes(fold, row, TLOG_BYTES_RECEIVED, result->received);
    } else if (is_io(result)) {
        add_io(fold, row, asked, -1);
        add_io(fold, row, result, 1);
    }
}

TLOG_FOLD_INLINE void add_asked(struct tlog_fold *fold, uint32_t row, struct tlog_fold_slot *asked,
                                const struct tlog_shape *shape, int32_t tag)
{
    add_outgoing(fold, row, asked, shape, 1);
    if (sends(shape))
        pass(fold, key_of(shape, TLOG_CHANNEL_SENDS, tag), 1);
}

TLOG_FOLD_INLINE void add_outcome(struct tlog_fold *fold, uint32_t row,
                                  const struct tlog_shape *asked, const struct tlog_shape *result,
                                  int32_t tag)
{
    if (result->operation == TLOG_OP_MATCHED_PROBE)
        return;
    add_result(fold, row, asked, result);
    if (is_collective(result))
        pass(fold, key_of(result, TLOG_CHANNEL_COLLECTIVES, 0), 1);
    else if (receives(result))
        pass(fold, key_of(result, TLOG_CHANNEL_RECEIVES, tag), 1);
}

void tlog_fold_blocking(struct tlog_fold *fold, struct tlog_fold_slot *asked, int32_t tag,
                        const struct tlog_fold_slot *result, int32_t result_tag)
{
    const uint32_t row = fold->head.call_row;
    const struct tlog_shape shape = asked->shape;
    if (result == asked && asked->has_comm) {
        BY_OPERATION(shape, (add_asked(fold, row, asked, &shape, tag),
                             add_outcome(fold, row, &shape, &shape, result_tag)));
        return;
    }
    if (asked->has_comm)
        add_asked(fold, row, asked, &shape, tag);
    if (result && result->has_comm)
        add_outcome(fold, row, &shape, &result->shape, result_tag);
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
__attribute__((noinline)) static void keep_older(struct tlog_fold *fold,
                                                 const struct tlog_fold_request *request)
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

TLOG_FOLD_INLINE void take_places(struct tlog_fold *fold, struct tlog_fold_request *request,
                                  const struct tlog_shape *shape, int32_t tag)
{
    struct tlog_channel_key keys[2];
    find_keys(shape, tag, keys);
    if (keys[0].comm)
        request->places[0] = (uint32_t)pass(fold, keys[0], 1);
    if (keys[1].comm)
        request->places[1] = (uint32_t)pass(fold, keys[1], 1);
}

void tlog_fold_start(struct tlog_fold *fold, struct tlog_fold_slot *slot, uint32_t id, int32_t tag)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_request *request = &fold->recent[id % TLOG_RECENT_REQUESTS];
    if (request->is_active)
        keep_older(fold, request);
    head->requests += tlog_fold_weight(fold);
    const struct tlog_shape shape = slot->shape;
    if (slot->has_comm)
        BY_OPERATION(shape, (add_outgoing(fold, head->call_row, slot, &shape, 1),
                             take_places(fold, request, &shape, tag)));
    request->slot = *slot;
    request->slot.row = (uint16_t)head->call_row;
    request->id = id;
    request->tag = tag;
    request->is_active = true;
    request->may_restart = false;
}

static void cancel(struct tlog_fold *fold, struct tlog_fold_request *request)
{
    struct tlog_channel_key keys[2];
    find_keys(&request->slot.shape, request->tag, keys);
    add_outgoing(fold, request->slot.row, &request->slot, &request->slot.shape, -1);
    for (int side = 0; side < 2; side++)
        if (keys[side].comm)
            pass(fold, keys[side], -1);
}

/* Another thread has started it, or it was one of too many. Its bytes go to this call. */
static void end_unknown(struct tlog_fold *fold, const struct tlog_fold_slot *result)
{
    add_result(fold, fold->head.call_row, &result->shape, &result->shape);
    /* It has been counted, unless it was a wildcard. */
    if (receives(&result->shape))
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
    fold->head.call_completes |= is_io(asked) ? 1 : 2;
    if (how == TLOG_ACTION_CANCELLED)
        cancel(fold, request);
    if (how != TLOG_ACTION_COMPLETED)
        return;
    add_result(fold, request->slot.row, asked, result ? &result->shape : asked);
    int32_t asked_tag = asked->operation == TLOG_OP_SENDRECV ? asked->detail : request->tag;
    if (result && receives(&result->shape) && (asked->source == TLOG_ANY || asked_tag == TLOG_ANY))
        pass(fold, key_of(&result->shape, TLOG_CHANNEL_RECEIVES, tag), 1);
}

__attribute__((flatten)) void tlog_fold_end_as_started(struct tlog_fold *fold, uint32_t first,
                                                       uint32_t count)
{
    for (uint32_t index = 0; index < count; index++)
        tlog_fold_end(fold, first + index, TLOG_ACTION_COMPLETED, NULL, 0);
}

void tlog_fold_skipped(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_skipped skipped;
    memcpy(&skipped, record, sizeof skipped);
    const struct tlog_fold_slot *slot = tlog_fold_slot(fold, skipped.slot);
    if (!slot || !slot->has_comm)
        return;
    struct tlog_channel_key keys[2];
    find_keys(&slot->shape, skipped.tag, keys);
    for (int side = 0; side < 2; side++)
        if (keys[side].comm)
            pass(fold, keys[side], skipped.count);
}

#include "libtrace/format/summary/channels.h"

/* How many places a channel may have. */
enum { WAYS = 8 };
/* A channel with so many messages is likely to last. */
enum { LASTING_COUNT = 64 };

TLOG_INLINE uint32_t home_of(struct tlog_channel_key key)
{
    return (uint32_t)tlog_fold_hash((uint64_t)key.comm << 32 | (uint32_t)key.peer,
                                    (uint64_t)key.kind_and_number << 32 | (uint32_t)key.tag) %
           (TLOG_FOLD_CHANNELS - WAYS);
}

TLOG_INLINE bool has_key(const struct tlog_fold_channel *channel, struct tlog_channel_key key)
{
    return channel->key.tag == key.tag && channel->key.peer == key.peer &&
           channel->key.comm == key.comm && channel->key.kind_and_number == key.kind_and_number;
}

const struct tlog_fold_channel *tlog_fold_find_channel(const struct tlog_fold *fold,
                                                       struct tlog_channel_key key)
{
    const struct tlog_fold_channel *home = &fold->channels[home_of(key)];
    for (int way = 0; key.comm && way < WAYS; way++)
        if (has_key(&home[way], key))
            return &home[way];
    return NULL;
}

TLOG_INLINE uint64_t lesser(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* The way is in the low bits of each age, which spares a branch that cannot be predicted. */
TLOG_INLINE uint32_t oldest_way(const struct tlog_fold_channel *home)
{
    uint64_t ages[WAYS];
#pragma GCC unroll 8
    for (uint64_t way = 0; way < WAYS; way++)
        ages[way] = home[way].used * WAYS + way;
    return lesser(lesser(lesser(ages[0], ages[1]), lesser(ages[2], ages[3])),
                  lesser(lesser(ages[4], ages[5]), lesser(ages[6], ages[7]))) %
           WAYS;
}

struct tlog_fold_channel *tlog_fold_use_channel(struct tlog_fold *fold, struct tlog_channel_key key)
{
    struct tlog_fold_channel *home = &fold->channels[home_of(key)];
    TLOG_KEEP_IN_REGISTER(home);
    const uint64_t now = fold->head.events % TLOG_CHANNEL_HELD;
#pragma GCC unroll 8
    for (struct tlog_fold_channel *channel = home; channel < home + WAYS; channel++) {
        if (has_key(channel, key)) {
            channel->used = (channel->used & -TLOG_CHANNEL_HELD) + now;
            if (channel->count >= LASTING_COUNT)
                fold->hints.lasting_tags[(uint32_t)key.tag % TLOG_FOLD_TAG_CLASSES] = true;
            return channel;
        }
    }
    struct tlog_fold_channel *oldest = &home[oldest_way(home)];
    if (oldest->key.comm) {
        fold->head.flags |= TLOG_LOST_CHANNELS;
        fold->hints.evictions++;
    }
    if (oldest->used % TLOG_CHANNEL_STAYS >= TLOG_CHANNEL_HELD)
        return &fold->hints.no_channel;
    const bool stays = key.kind_and_number % 4 == TLOG_CHANNEL_COLLECTIVES;
    *oldest =
        (struct tlog_fold_channel){.key = key, .used = now + (stays ? TLOG_CHANNEL_STAYS : 0)};
    return oldest;
}

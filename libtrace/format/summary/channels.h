/* Counts what has passed on each channel, so that the last messages of a summary still match. */
#ifndef TLOG_FORMAT_SUMMARY_CHANNELS_H
#define TLOG_FORMAT_SUMMARY_CHANNELS_H

#include "libtrace/format/summary/parts.h"

/* NULL if there is none. */
const struct tlog_fold_channel *tlog_fold_find_channel(const struct tlog_fold *fold,
                                                       struct tlog_channel_key key);
/* A new channel takes the place of one that has been silent for long, or else is `no_channel`. */
struct tlog_fold_channel *tlog_fold_use_channel(struct tlog_fold *fold,
                                                struct tlog_channel_key key);

TLOG_INLINE bool tlog_shape_sends(const struct tlog_shape *shape)
{
    return (shape->operation == TLOG_OP_SEND || shape->operation == TLOG_OP_SENDRECV) &&
           shape->peer >= 0;
}

TLOG_INLINE bool tlog_shape_receives(const struct tlog_shape *shape)
{
    return (shape->operation == TLOG_OP_RECEIVE || shape->operation == TLOG_OP_SENDRECV ||
            shape->operation == TLOG_OP_MATCHED_PROBE) &&
           shape->source >= 0;
}

TLOG_INLINE bool tlog_shape_is_collective(const struct tlog_shape *shape)
{
    return TLOG_OP_IS_COLLECTIVE(shape->operation) || shape->operation == TLOG_OP_FENCE ||
           shape->operation == TLOG_OP_WINDOW_FREE;
}

TLOG_INLINE struct tlog_channel_key tlog_channel_key(const struct tlog_shape *shape,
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

/* The channels in which an operation takes its place when it starts. A key of zeros is none. */
TLOG_INLINE void tlog_fold_keys(const struct tlog_shape *shape, int32_t tag,
                                struct tlog_channel_key keys[2])
{
    keys[0] = keys[1] = (struct tlog_channel_key){0};
    if (tlog_shape_sends(shape))
        keys[0] = tlog_channel_key(shape, TLOG_CHANNEL_SENDS, tag);
    else if (tlog_shape_is_collective(shape))
        keys[0] = tlog_channel_key(shape, TLOG_CHANNEL_COLLECTIVES, 0);
    tag = shape->operation == TLOG_OP_SENDRECV ? shape->detail : tag;
    if (tlog_shape_receives(shape) && tag != TLOG_ANY)
        keys[1] = tlog_channel_key(shape, TLOG_CHANNEL_RECEIVES, tag);
}

#endif

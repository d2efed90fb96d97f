/* Gives what repeats from call to call a slot, so that a repeated call is two records. */
#ifndef TLOG_RECORD_SHAPES_H
#define TLOG_RECORD_SHAPES_H

#include "libtrace/record/hash.h"
#include "libtrace/record/thread.h"

#include <stddef.h>

/* Shapes are handled field by field, so that they stay in registers. Copied whole, they go through
 * memory, where a wide load from fields that were just stored stalls for 15 cycles. */
TLOG_INLINE void tlog_shape_copy(struct tlog_shape *to, const struct tlog_shape *from)
{
    to->site = from->site;
    to->sent = from->sent;
    to->received = from->received;
    to->comm = from->comm;
    to->peer = from->peer;
    to->source = from->source;
    to->detail = from->detail;
    to->function = from->function;
    to->operation = from->operation;
    to->reduction = from->reduction;
    to->layout = from->layout;
}

/* The last half of a shape, as whole words. Most of it is known when a wrapper is compiled. */
struct tlog_shape_words {
    uint64_t peers[2];
    uint64_t kind;
} __attribute__((may_alias));

TLOG_INLINE struct tlog_shape_words tlog_shape_words(const struct tlog_shape *shape)
{
    static_assert(offsetof(struct tlog_shape, comm) + sizeof(struct tlog_shape_words) ==
                      sizeof *shape,
                  "nothing is left out");
    return (struct tlog_shape_words){
        {shape->comm | (uint64_t)(uint32_t)shape->peer << 32,
         (uint32_t)shape->source | (uint64_t)(uint32_t)shape->detail << 32},
        shape->function | (uint64_t)shape->operation << 16 | (uint64_t)shape->reduction << 24 |
            (uint64_t)shape->layout << 32};
}

/* A copy in half the stores, for one that is not read again at once. */
TLOG_INLINE void tlog_shape_store(struct tlog_shape *to, const struct tlog_shape *from)
{
    to->site = from->site;
    to->sent = from->sent;
    to->received = from->received;
    *(struct tlog_shape_words *)&to->comm = tlog_shape_words(from);
}

/* `stored` has long been in memory. Function 0 is none, so an empty slot equals no shape. */
TLOG_INLINE bool tlog_shapes_equal(const struct tlog_shape *stored, const struct tlog_shape *shape)
{
    const struct tlog_shape_words *have = (const struct tlog_shape_words *)&stored->comm;
    const struct tlog_shape_words want = tlog_shape_words(shape);
    return ((stored->site ^ shape->site) | (stored->sent ^ shape->sent) |
            (stored->received ^ shape->received) | (have->peers[0] ^ want.peers[0]) |
            (have->peers[1] ^ want.peers[1]) | (have->kind ^ want.kind)) == 0;
}

TLOG_INLINE uint16_t tlog_shape_home(const struct tlog_shape *shape)
{
    uint64_t small = shape->comm * 8191U + (uint32_t)shape->peer * 131U +
                     (uint32_t)shape->source * 521U + (uint32_t)shape->detail * 65599U +
                     shape->layout * 31U + shape->function;
    uint64_t mixed = shape->site + (shape->sent << 13) + (shape->received << 21) + (small << 32);
    static_assert(TLOG_SHAPE_SLOTS == 1 << 12, "the shift below keeps 12 bits");
    return (uint16_t)((mixed ^ mixed >> 29) * TLOG_HASH_MULTIPLIER >> 52);
}

uint16_t tlog_shape_slot_slowly(struct tlog_thread *thread, struct tlog_shape *shape);

/* The slot is valid until the next call. A site that needs unwinding is never in the table as it
 * stands, so the usual path need not ask. */
TLOG_INLINE uint16_t tlog_shape_slot(struct tlog_thread *thread, const struct tlog_shape *shape)
{
    uint16_t slot = tlog_shape_home(shape);
    if (TLOG_LIKELY(tlog_shapes_equal(&thread->shapes[slot], shape)))
        return slot;
    struct tlog_shape copy;
    tlog_shape_copy(&copy, shape);
    return tlog_shape_slot_slowly(thread, &copy);
}

#endif

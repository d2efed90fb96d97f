/* Gives what repeats from call to call a slot, so that a repeated call is two records. */
#ifndef TLOG_RECORD_SHAPES_H
#define TLOG_RECORD_SHAPES_H

#include "libtrace/record/hash.h"
#include "libtrace/record/thread.h"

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

/* Function 0 is none, so an empty slot equals no shape. */
TLOG_INLINE bool tlog_shapes_equal(const struct tlog_shape *a, const struct tlog_shape *b)
{
    /* With ==, GCC would join neighbouring fields into such wide loads again. */
    uint32_t small = (a->comm ^ b->comm) | (uint32_t)(a->peer ^ b->peer) |
                     (uint32_t)(a->source ^ b->source) | (uint32_t)(a->detail ^ b->detail) |
                     (uint32_t)(a->function ^ b->function) |
                     (uint32_t)(a->operation ^ b->operation) |
                     (uint32_t)(a->reduction ^ b->reduction) | (a->layout ^ b->layout);
    return ((a->site ^ b->site) | (a->sent ^ b->sent) | (a->received ^ b->received) | small) == 0;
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

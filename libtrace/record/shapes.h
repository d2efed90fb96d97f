/* Keeps track of the shapes that a log's slots hold, so that only what changes has to be written.
 * Each function has a slot with no site, for results and requests; OpenMP's constructs share the
 * next ones; and the rest are for one function on one call path each. */
#ifndef TLOG_RECORD_SHAPES_H
#define TLOG_RECORD_SHAPES_H

#include "libtrace/format/hash.h"
#include "libtrace/record/thread.h"

#include <stddef.h>

enum {
    TLOG_FIRST_CONSTRUCT_SLOT = TLOG_FUNCTION_SLOTS,
    TLOG_CONSTRUCT_BITS = 11,
    TLOG_FIRST_PATH_SLOT = TLOG_FIRST_CONSTRUCT_SLOT + (1 << TLOG_CONSTRUCT_BITS),
};

/* The handles that a slot's communicator and layout came from, for the layer above. */
struct tlog_slot_handles {
    uint64_t version; /* 0: the slot has changed since */
    uint64_t comm_key;
    uint64_t type_key;
    uint64_t type_size;
    int64_t type_offset;
    void *comm;
};

struct tlog_call_slot {
    struct tlog_slot_handles handles;
    struct tlog_shape shape;
    uint32_t head; /* of a record about it, without the kind; 0: it is not defined yet */
    /* The stack's words alone do not identify it, so the fast path cannot use it. */
    bool is_ambiguous;
};

/* The parts of a shape that a function's calls may differ in: one for each kind of update. */
enum { TLOG_SENDS = 1, TLOG_RECEIVES = 2, TLOG_CONTEXT = 4, TLOG_DETAIL = 8, TLOG_ALL_PARTS = 15 };

struct tlog_construct_shape {
    uint64_t site;
    uint64_t team; /* the thread that forked, and the size */
    uint64_t kind; /* the construct, and the level; 0 in an empty slot */
};

struct tlog_slots {
    struct tlog_call_slot functions[TLOG_FUNCTION_SLOTS];
    struct tlog_construct_shape constructs[1 << TLOG_CONSTRUCT_BITS];
};

TLOG_INLINE struct tlog_shape tlog_plain_shape(uint16_t function)
{
    return (struct tlog_shape){.peer = TLOG_NO_RANK, .source = TLOG_NO_RANK, .function = function};
}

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

TLOG_INLINE uint16_t tlog_slot_number(const struct tlog_call_slot *slot)
{
    return (uint16_t)(slot->head >> 16);
}

/* Returns the place after the record. */
TLOG_INLINE struct tlog_record *tlog_slot_record(const struct tlog_call_slot *slot,
                                                 struct tlog_record *place,
                                                 enum tlog_record_kind kind, uint32_t arg,
                                                 uint64_t time)
{
    uint32_t head = slot->head + kind;
    __builtin_memcpy(place, &head, sizeof head);
    place->arg = arg;
    place->time = time;
    return place + 1;
}

/* Stores up to four records that make the slot hold `shape`, and returns the place after them. */
TLOG_INLINE struct tlog_record *tlog_slot_update(struct tlog_call_slot *slot,
                                                 const struct tlog_shape *shape, unsigned parts,
                                                 struct tlog_record *next)
{
    struct tlog_shape *have = &slot->shape;
    if (parts & TLOG_SENDS &&
        TLOG_UNLIKELY(have->peer != shape->peer || have->sent != shape->sent)) {
        have->peer = shape->peer;
        have->sent = shape->sent;
        next = tlog_slot_record(slot, next, TLOG_RECORD_SENDS, (uint32_t)shape->peer, shape->sent);
    }
    if (parts & TLOG_RECEIVES &&
        TLOG_UNLIKELY(have->source != shape->source || have->received != shape->received)) {
        have->source = shape->source;
        have->received = shape->received;
        next = tlog_slot_record(slot, next, TLOG_RECORD_RECEIVES, (uint32_t)shape->source,
                                shape->received);
    }
    /* As one word: compared field by field, they would go through memory, and stall. */
    typedef uint64_t word __attribute__((may_alias));
    word *have_kind = (word *)&have->function;
    uint64_t kind = shape->function | (uint64_t)shape->operation << 16 |
                    (uint64_t)shape->reduction << 24 | (uint64_t)shape->layout << 32;
    if (parts & TLOG_CONTEXT && TLOG_UNLIKELY(have->comm != shape->comm || *have_kind != kind)) {
        have->comm = shape->comm;
        *have_kind = kind;
        slot->handles.version = 0;
        next = tlog_slot_record(slot, next, TLOG_RECORD_CONTEXT, shape->comm, kind);
    }
    if (parts & TLOG_DETAIL && TLOG_UNLIKELY(have->detail != shape->detail)) {
        have->detail = shape->detail;
        next = tlog_slot_record(slot, next, TLOG_RECORD_DETAIL, (uint32_t)shape->detail, 0);
    }
    return next;
}

/* The update has been dropped from the log, so the next one must be written even if it is equal. */
static inline void tlog_slot_take_back(struct tlog_call_slot *slot, struct tlog_record update)
{
    update.arg = UINT32_C(1) << 31; /* no rank, communicator or tag */
    tlog_shape_update(&slot->shape, &update);
    slot->handles.version = 0;
}

/* Gives the slot a plain shape. */
void tlog_slot_define(struct tlog_thread *thread, struct tlog_call_slot *slot, uint16_t number,
                      uint16_t function, uint64_t site);
void tlog_function_define(struct tlog_thread *thread, uint16_t function);

TLOG_INLINE struct tlog_call_slot *tlog_function_slot(struct tlog_thread *thread, uint16_t function)
{
    struct tlog_call_slot *slot = &thread->slots->functions[function];
    if (TLOG_UNLIKELY(slot->head == 0))
        tlog_function_define(thread, function);
    return slot;
}

/* Puts the shape, but for its site, into its function's slot, until that is asked for again. */
TLOG_INLINE uint16_t tlog_shape_slot(struct tlog_thread *thread, const struct tlog_shape *shape)
{
    struct tlog_call_slot *slot = tlog_function_slot(thread, shape->function);
    struct tlog_ring *ring = &thread->ring;
    tlog_ring_publish(ring, tlog_slot_update(slot, shape, TLOG_ALL_PARTS, tlog_ring_reserve(ring)));
    return shape->function;
}

TLOG_INLINE bool tlog_constructs_equal(const struct tlog_construct_shape *stored,
                                       struct tlog_construct_shape shape)
{
    return ((stored->site ^ shape.site) | (stored->team ^ shape.team) |
            (stored->kind ^ shape.kind)) == 0;
}

uint16_t tlog_construct_slot_slowly(struct tlog_thread *thread, size_t home, uint64_t site,
                                    uint64_t team, uint64_t kind);
void tlog_constructs_forget(struct tlog_thread *thread);

/* The slot is valid as long as the thread's shapes_version stays. */
TLOG_INLINE uint16_t tlog_construct_slot(struct tlog_thread *thread, uint64_t site,
                                         uint8_t construct, uint32_t level, uint32_t forker,
                                         uint32_t size)
{
    struct tlog_construct_shape shape = {site, (uint64_t)forker << 32 | size,
                                         (uint64_t)level << 32 | construct};
    size_t home = (site + shape.team * 8191 + (shape.kind << 20)) * TLOG_HASH_MULTIPLIER >>
                  (64 - TLOG_CONSTRUCT_BITS);
    if (TLOG_LIKELY(tlog_constructs_equal(&thread->slots->constructs[home], shape)))
        return (uint16_t)(TLOG_FIRST_CONSTRUCT_SLOT + home);
    return tlog_construct_slot_slowly(thread, home, site, shape.team, shape.kind);
}

#endif

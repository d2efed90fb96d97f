/* What the parts of a fold share. */
#ifndef TLOG_FORMAT_SUMMARY_PARTS_H
#define TLOG_FORMAT_SUMMARY_PARTS_H

#include "libtrace/format/hints.h"
#include "libtrace/format/signature.h"
#include "libtrace/format/summary/fold.h"

#include <string.h>

#define TLOG_COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint64_t tlog_fold_hash(uint64_t first, uint64_t second)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return ((first * odd >> 29) + first + second) * odd >> 40;
}

/* NULL if it is not defined. */
TLOG_INLINE struct tlog_fold_slot *tlog_fold_slot(struct tlog_fold *fold, uint16_t number)
{
    return number < TLOG_SHAPE_SLOTS && fold->slots[number].row ? &fold->slots[number] : NULL;
}

/* time.c */
void tlog_fold_pass_marks(struct tlog_fold *fold, uint64_t time, uint32_t state);
void tlog_fold_add_polls(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_settle_polls(struct tlog_fold *fold);

/* Gives the time up to `time` to a state, and returns how much that was. */
TLOG_INLINE uint64_t tlog_fold_spend(struct tlog_fold *fold, uint64_t time, uint32_t state)
{
    struct tlog_fold_head *head = &fold->head;
    if (TLOG_UNLIKELY(time >= head->next_mark)) {
        uint64_t before = head->first ? head->now : time;
        tlog_fold_pass_marks(fold, time, state);
        return time - before;
    }
    uint64_t length = time > head->now ? time - head->now : 0;
    head->now += length;
    head->spent[state] += length;
    return length;
}

/* tallies.c */
/* Folds the calls from `record` on that need nothing but sums, and returns the record after them.
 * The thread must be computing, with no call or polls open. */
const struct tlog_record *tlog_fold_usual_calls(struct tlog_fold *fold,
                                                const struct tlog_record *record,
                                                const struct tlog_record *end);
void tlog_fold_release_tallies(struct tlog_fold *fold);

/* A tally's calls agree in so many of their tags' lowest bits, which keep apart a halo's sides. */
enum { TLOG_TALLY_TAG_BITS = 3 };

/* After a change to a slot other than to its sizes, hashes it anew for the keys of tallies. */
TLOG_INLINE void tlog_fold_hash_slot(struct tlog_fold *fold, uint16_t number)
{
    const struct tlog_fold_slot *slot = &fold->slots[number];
    const struct tlog_shape *shape = &slot->shape;
    const uint32_t kind = (uint32_t)slot->row << 16 | shape->reduction << 8 | shape->operation;
    uint64_t hash = tlog_mix((uint64_t)shape->comm << 32, kind);
    hash = tlog_mix(hash, (uint64_t)shape->peer << 32 | (uint32_t)shape->source);
    const uint32_t detail = shape->operation == TLOG_OP_SENDRECV
                                ? (uint32_t)shape->detail % (1 << TLOG_TALLY_TAG_BITS)
                                : (uint32_t)shape->detail;
    fold->hints.slot_hashes[number] = tlog_mix(hash, (uint64_t)shape->layout << 32 | detail);
}

/* loops.c */
struct tlog_fold_loop {
    const struct tlog_record *first; /* NULL if there is none */
    size_t rounds;
    uint32_t length; /* of a round, in records */
    uint32_t calls;
    uint32_t requests;
    size_t pause; /* records to take one by one before the next search */
};

/* A loop whose first round begins within one round of `records`, which begin with a call. */
struct tlog_fold_loop tlog_fold_find_loop(struct tlog_fold *fold, const struct tlog_record *records,
                                          size_t count);
/* Adds the calls and times of at most so many rounds of the loop that was found last, and returns
 * how many. Their operations are still to be counted. */
size_t tlog_fold_add_rounds(struct tlog_fold *fold, const struct tlog_fold_loop *loop,
                            const struct tlog_record *first, size_t most);

/* How often each operation counts. */
TLOG_INLINE int64_t tlog_fold_weight(const struct tlog_fold *fold)
{
    return 1 + (int64_t)fold->hints.further_rounds;
}

/* regions.c */
void tlog_fold_user_event(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_openmp_step(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_close_regions(struct tlog_fold *fold);
void tlog_fold_find_state(struct tlog_fold *fold);

/* definitions.c */
void tlog_fold_define(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_frame(struct tlog_fold *fold, const struct tlog_record *record);
uint16_t tlog_fold_row(struct tlog_fold *fold, enum tlog_row_kind kind, uint16_t name,
                       uint16_t node);
void tlog_fold_index(struct tlog_fold *fold);

/* comms.c */
void tlog_fold_define_comm(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_free_comm(struct tlog_fold *fold, uint32_t index);
void tlog_fold_index_comms(struct tlog_fold *fold);
/* NULL if it is unknown, or was dropped. */
const struct tlog_comm_definition *tlog_fold_comm(const struct tlog_fold *fold, uint32_t index);
/* Or -1. */
int32_t tlog_fold_world_rank(const struct tlog_comm_definition *comm, int32_t peer);

static inline void tlog_fold_check_comm(const struct tlog_fold *fold, struct tlog_fold_slot *slot)
{
    const struct tlog_comm_definition *comm = tlog_fold_comm(fold, slot->shape.comm);
    slot->has_comm = slot->shape.comm != 0 && slot->shape.operation != TLOG_OP_NONE &&
                     !(comm && comm->kind == TLOG_COMM_EXTERNAL);
    slot->pair = 0;
}

TLOG_INLINE void tlog_fold_update_slot(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_slot *slot = &fold->slots[record->slot % TLOG_SHAPE_SLOTS];
    TLOG_KEEP_IN_REGISTER(slot);
    if (TLOG_UNLIKELY(record->slot >= TLOG_SHAPE_SLOTS || !slot->row))
        return;
    if (record->kind == TLOG_RECORD_SENDS && slot->shape.peer == (int32_t)record->arg) {
        slot->shape.sent = record->time;
    } else if (record->kind == TLOG_RECORD_RECEIVES && slot->shape.source == (int32_t)record->arg) {
        slot->shape.received = record->time;
    } else {
        tlog_shape_update(&slot->shape, record);
        slot->pair = 0;
        if (record->kind == TLOG_RECORD_CONTEXT)
            tlog_fold_check_comm(fold, slot);
        tlog_fold_hash_slot(fold, record->slot);
    }
}

#endif

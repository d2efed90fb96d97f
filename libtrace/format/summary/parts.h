/* What the parts of a fold share. */
#ifndef TLOG_FORMAT_SUMMARY_PARTS_H
#define TLOG_FORMAT_SUMMARY_PARTS_H

#include "libtrace/format/summary/fold.h"

#include <string.h>

#define TLOG_FOLD_INLINE static inline __attribute__((always_inline))
#define TLOG_COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint64_t tlog_fold_hash(uint64_t first, uint64_t second)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return ((first * odd >> 29) + first + second) * odd >> 40;
}

/* NULL if it is not defined. */
TLOG_FOLD_INLINE struct tlog_fold_slot *tlog_fold_slot(struct tlog_fold *fold, uint16_t number)
{
    return number < TLOG_SHAPE_SLOTS && fold->slots[number].row ? &fold->slots[number] : NULL;
}

/* time.c */
void tlog_fold_pass_marks(struct tlog_fold *fold, uint64_t time, uint32_t state);
void tlog_fold_add_polls(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_settle_polls(struct tlog_fold *fold);

/* Gives the time up to `time` to a state, and returns how much that was. */
TLOG_FOLD_INLINE uint64_t tlog_fold_spend(struct tlog_fold *fold, uint64_t time, uint32_t state)
{
    struct tlog_fold_head *head = &fold->head;
    if (__builtin_expect(time >= head->next_mark, 0)) {
        uint64_t before = head->first ? head->now : time;
        tlog_fold_pass_marks(fold, time, state);
        return time - before;
    }
    uint64_t length = time > head->now ? time - head->now : 0;
    head->now += length;
    head->spent[state] += length;
    return length;
}

/* loops.c */
struct tlog_fold_loop {
    const struct tlog_record *first; /* NULL if there is none */
    size_t rounds;
    uint32_t length; /* of a round, in records */
    uint32_t calls;
    uint32_t requests;
    size_t effort; /* about how many records the search has read */
};

/* A loop whose first round begins within one round of `records`, which begin with a call. */
struct tlog_fold_loop tlog_fold_find_loop(struct tlog_fold *fold, const struct tlog_record *records,
                                          size_t count);
/* Adds the calls and times of at most so many rounds of the loop that was found last, and returns
 * how many. Their operations are still to be counted. */
size_t tlog_fold_add_rounds(struct tlog_fold *fold, const struct tlog_fold_loop *loop,
                            const struct tlog_record *first, size_t most);

/* How often each operation counts. */
TLOG_FOLD_INLINE uint64_t tlog_fold_weight(const struct tlog_fold *fold)
{
    return 1 + fold->hints.further_rounds;
}

/* regions.c */
void tlog_fold_user_event(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_openmp_step(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_close_regions(struct tlog_fold *fold);
void tlog_fold_find_state(struct tlog_fold *fold);

/* operations.c. Without a `result`, the call never returned. */
void tlog_fold_blocking(struct tlog_fold *fold, struct tlog_fold_slot *asked, int32_t tag,
                        const struct tlog_fold_slot *result, int32_t result_tag);
void tlog_fold_start(struct tlog_fold *fold, struct tlog_fold_slot *slot, uint32_t id, int32_t tag);
/* `result` is NULL if it turned out as it was started. */
void tlog_fold_end(struct tlog_fold *fold, uint32_t id, enum tlog_action_kind how,
                   const struct tlog_fold_slot *result, int32_t tag);
void tlog_fold_end_as_started(struct tlog_fold *fold, uint32_t first, uint32_t count);
void tlog_fold_skipped(struct tlog_fold *fold, const struct tlog_record *record);
/* The channels in which a request takes its place when it starts. A key of zeros is none. */
void tlog_fold_keys(const struct tlog_shape *shape, int32_t tag, struct tlog_channel_key keys[2]);
/* These two give NULL if there is none. */
const struct tlog_fold_channel *tlog_fold_find_channel(const struct tlog_fold *fold,
                                                       struct tlog_channel_key key);
struct tlog_fold_request *tlog_fold_find_request(struct tlog_fold *fold, uint32_t id);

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

#endif

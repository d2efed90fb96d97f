/* Notes in a call's shape what a reference run needs to repeat it: `layout` and `reduction`. */
#ifndef TLOG_REFERENCE_LAYOUT_H
#define TLOG_REFERENCE_LAYOUT_H

#include "libtrace/record/shapes.h"
#include "reference_runs/pages.h"
#include "reference_runs/recipes.h"
#include "wrappers/mpi_state/comm.h"
#include "wrappers/mpi_state/datatypes.h"

/* `reduction` is 0, or a predefined operation's number, or this; and perhaps TLOG_IN_PLACE. */
#define TLOG_USER_REDUCTION 0x7f
#define TLOG_IN_PLACE 0x80

enum { TLOG_REDUCTIONS = 12 };

TLOG_INLINE MPI_Op tlog_reduction(uint8_t number)
{
    const MPI_Op predefined[TLOG_REDUCTIONS] = {MPI_SUM,  MPI_MAX,  MPI_MIN,    MPI_PROD,
                                                MPI_LAND, MPI_LOR,  MPI_LXOR,   MPI_BAND,
                                                MPI_BOR,  MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    return number > 0 && number <= TLOG_REDUCTIONS ? predefined[number - 1] : MPI_OP_NULL;
}

TLOG_INLINE uint8_t tlog_reduction_number(MPI_Op reduction)
{
#pragma GCC unroll 12
    for (int number = 1; number <= TLOG_REDUCTIONS; number++)
        if (tlog_reduction((uint8_t)number) == reduction)
            return (uint8_t)number;
    return TLOG_USER_REDUCTION;
}

uint32_t tlog_derived_layout(struct tlog_mpi_thread *thread, MPI_Datatype type);
void tlog_note_large_buffer(struct tlog_mpi_thread *thread, const void *address, uint32_t layout,
                            uint64_t bytes, bool is_send);

/* Returns the message's bytes. The type counts only if the count is positive. */
TLOG_INLINE uint64_t tlog_note_message(struct tlog_lookup *lookup, struct tlog_shape *shape,
                                       const void *address, MPI_Count count, MPI_Datatype type,
                                       bool is_send)
{
    shape->layout = 0;
    if (TLOG_UNLIKELY(count <= 0))
        return 0;
    struct tlog_type known = tlog_type(lookup, type);
    uint64_t bytes = (uint64_t)count * known.size;
    shape->layout = known.layout;
    if (TLOG_UNLIKELY((known.number | known.layout) == 0) && bytes > 0 && tlog_may_be_slow(lookup))
        shape->layout = tlog_derived_layout(lookup->thread, type);
    if (TLOG_UNLIKELY(bytes >= TLOG_PAGES_MATTER_FROM) && shape->layout != TLOG_LAYOUT_LOST &&
        (lookup->missed ||
         !tlog_pages_pass((uintptr_t)address + (uintptr_t)known.offset, bytes, is_send)) &&
        tlog_may_be_slow(lookup))
        tlog_note_large_buffer(lookup->thread, address, shape->layout, bytes, is_send);
    return bytes;
}

/* One layout for two different halves of a send-receive, and the way back. */
TLOG_INLINE uint32_t tlog_layout_of_pair(struct tlog_lookup *lookup, uint32_t send,
                                         uint32_t receive)
{
    uint64_t halves = (uint64_t)send << 32 | receive;
    size_t home = tlog_hash_index(3 * send + receive, TLOG_PAIR_CACHE_BITS);
    struct tlog_cached_pair *pairs = lookup->thread->pairs;
    if (TLOG_LIKELY(pairs[home].halves == halves))
        return pairs[home].layout;
    if (pairs[home ^ 1].halves == halves)
        return pairs[home ^ 1].layout;
    if (!tlog_may_be_slow(lookup))
        return TLOG_LAYOUT_LOST;
    const int64_t words[] = {TLOG_RECIPE_PAIR, send, receive};
    if (pairs[home].halves)
        pairs[home ^ 1] = pairs[home];
    pairs[home] = (struct tlog_cached_pair){halves, tlog_recipe_add(words, 3)};
    return pairs[home].layout;
}

uint32_t tlog_layout_of_half(uint32_t layout, bool is_send);

TLOG_INLINE bool tlog_has_large_buffer(const struct tlog_shape *shape)
{
    return (shape->sent | shape->received) >= TLOG_PAGES_MATTER_FROM;
}

/* A persistent request's buffers are often first written after it was made. */
TLOG_INLINE void tlog_note_restart(const struct tlog_shape *shape)
{
    if (TLOG_UNLIKELY(tlog_has_large_buffer(shape))) {
        tlog_pages_note_again(shape->sent, true);
        tlog_pages_note_again(shape->received, false);
    }
}

struct tlog_collective_call {
    enum tlog_operation operation;
    bool is_root;
    const struct tlog_comm *comm;
    struct tlog_buffer send;
    struct tlog_buffer receive;
    uint64_t sent;
    uint64_t received;
};

/* `earlier` is a layout that may be the right one, which spares the table and its lock. */
uint32_t tlog_collective_layout(struct tlog_mpi_thread *thread,
                                const struct tlog_collective_call *call, uint32_t earlier);

TLOG_INLINE bool tlog_is_reduction(enum tlog_operation operation)
{
    return operation >= TLOG_OP_ALLREDUCE && operation <= TLOG_OP_EXSCAN;
}

TLOG_INLINE bool tlog_is_in_place(enum tlog_operation operation, bool is_root,
                                  struct tlog_buffer send, struct tlog_buffer receive)
{
    if (operation == TLOG_OP_SCATTER || operation == TLOG_OP_SCATTERV)
        return is_root && receive.address == MPI_IN_PLACE;
    if (operation == TLOG_OP_GATHER || operation == TLOG_OP_GATHERV || operation == TLOG_OP_REDUCE)
        return is_root && send.address == MPI_IN_PLACE;
    return send.address == MPI_IN_PLACE;
}

/* For a non-blocking or persistent collective whose shape is otherwise complete. */
TLOG_INLINE void tlog_note_collective_layout(struct tlog_lookup *lookup, struct tlog_shape *shape,
                                             const struct tlog_comm *comm, struct tlog_buffer send,
                                             struct tlog_buffer receive, MPI_Op reduction,
                                             const struct tlog_call_slot *slot)
{
    enum tlog_operation operation = shape->operation;
    if (operation == TLOG_OP_BARRIER || TLOG_UNLIKELY(comm->is_inter))
        return;
    bool is_root = shape->peer == (int32_t)comm->definition.rank;
    if (tlog_is_reduction(operation))
        shape->reduction = tlog_reduction_number(reduction);
    if (tlog_is_in_place(operation, is_root, send, receive))
        shape->reduction |= TLOG_IN_PLACE;

    /* Where one count and one type say it all, a small call needs no recipe. */
    bool has_one_block = operation == TLOG_OP_BCAST ||
                         (tlog_is_reduction(operation) && operation != TLOG_OP_REDUCE_SCATTER) ||
                         ((operation == TLOG_OP_ALLTOALL || operation == TLOG_OP_ALLGATHER) &&
                          (send.address == MPI_IN_PLACE || send.type == receive.type));
    if (has_one_block && TLOG_LIKELY(receive.count > 0) &&
        TLOG_LIKELY(!tlog_has_large_buffer(shape))) {
        uint32_t number = tlog_type(lookup, receive.type).number;
        if (TLOG_LIKELY(number != 0)) {
            shape->layout = TLOG_PLAIN_LAYOUT(number, receive.count);
            return;
        }
    }
    if (lookup->is_fast && lookup->missed)
        return;
    struct tlog_collective_call call = {operation, is_root,     comm,           send,
                                        receive,   shape->sent, shape->received};
    shape->layout = tlog_collective_layout(lookup->thread, &call, slot ? slot->shape.layout : 0);
    lookup->missed |= lookup->thread->recorder.left_fast_path;
}

#endif

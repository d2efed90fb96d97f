/* One call on its way through a wrapper: describe, enter, the real call, leave. The hooks of the
 * frequent calls are inline, so that this struct stays in registers. */
#ifndef TLOG_CALLS_CALL_H
#define TLOG_CALLS_CALL_H

#include "libtrace/record/polls.h"
#include "libtrace/record/shapes.h"
#include "wrappers/comm_table.h"

struct tlog_call {
    struct tlog_mpi_thread *thread;
    tlog_anchor *anchor;
    bool recorded;               /* else it is only counted */
    struct tlog_call_slot *slot; /* of its function and path, if it is recorded */
    struct tlog_shape shape;     /* without a site */
    int32_t tag;                 /* or the id of `request` */
    struct tlog_comm *comm;
    struct tlog_request *request;
    uint64_t entered;
    uint64_t left;
};

extern const struct tlog_function tlog_functions[];

/* Returns false if the tracer has no interest in the call. */
TLOG_INLINE bool tlog_call_begin(struct tlog_call *call, tlog_anchor *anchor, uint16_t function)
{
    enum tlog_admission admission = tlog_admit(anchor);
    struct tlog_shape shape = tlog_plain_shape(function);
    call->thread = tlog_mpi_thread(tlog_self);
    call->anchor = anchor;
    call->recorded = admission == TLOG_RECORDED;
    call->slot = NULL;
    tlog_shape_copy(&call->shape, &shape);
    call->tag = 0;
    call->comm = NULL;
    call->request = NULL;
    call->entered = 0;
    if (TLOG_LIKELY(call->recorded)) {
        /* First, so that none of the tracer's work counts as the program's computing. */
        call->entered = tlog_now();
        call->slot = tlog_path_slot(&call->thread->recorder, anchor, function);
    }
    return TLOG_LIKELY(admission != TLOG_BYPASS);
}

/* Without a known communicator the call keeps its time, and has no operation. */
TLOG_INLINE bool tlog_set_operation(struct tlog_call *call, enum tlog_operation operation,
                                    struct tlog_comm *comm)
{
    if (TLOG_UNLIKELY(!comm))
        return false;
    call->comm = comm;
    call->shape.comm = comm->definition.index;
    call->shape.operation = (uint8_t)operation;
    return true;
}

/* Accounts for the tracer's slow steps, and makes room. Returns the call's new beginning. */
uint64_t tlog_settle_entry(struct tlog_thread *recorder, uint64_t entered);
void tlog_read_core_after_call(struct tlog_thread *recorder, uint64_t left);

TLOG_INLINE void tlog_enter_as(struct tlog_call *call, const struct tlog_shape *shape)
{
    if (TLOG_UNLIKELY(!call->recorded))
        return;
    struct tlog_thread *recorder = &call->thread->recorder;
    struct tlog_ring *ring = &recorder->ring;
    if (TLOG_UNLIKELY(ring->next >= ring->prepared_end) ||
        TLOG_UNLIKELY(call->entered >= recorder->due))
        call->entered = tlog_settle_entry(recorder, call->entered);
    struct tlog_record *next = tlog_slot_update(call->slot, shape, ring->next);
    tlog_record_store(next, (struct tlog_record){TLOG_RECORD_ENTER, 0, call->slot->number,
                                                 (uint32_t)call->tag, call->entered});
    tlog_ring_publish(ring, next + 1);
    recorder->anchor_value = *call->anchor;
    recorder->open_call = call->anchor;
}

TLOG_INLINE void tlog_enter(struct tlog_call *call)
{
    tlog_enter_as(call, &call->shape);
}

/* For a call that prepares its operation, and does not start it. */
TLOG_INLINE void tlog_enter_plain(struct tlog_call *call)
{
    struct tlog_shape shape = tlog_plain_shape(call->shape.function);
    tlog_enter_as(call, &shape);
}

TLOG_INLINE void tlog_enter_with_status(struct tlog_call *call, MPI_Status **status,
                                        MPI_Status *spare)
{
    if (*status == MPI_STATUS_IGNORE)
        *status = spare;
    tlog_enter(call);
}

TLOG_INLINE void tlog_stop_clock(struct tlog_call *call)
{
    call->left = tlog_now();
}

TLOG_INLINE void tlog_close_call(struct tlog_thread *recorder, uint64_t left)
{
    recorder->open_call = NULL;
    if (TLOG_UNLIKELY(left >= recorder->due))
        tlog_read_core_after_call(recorder, left);
}

TLOG_INLINE void tlog_write_leave(struct tlog_thread *recorder, enum tlog_outcome outcome,
                                  uint16_t slot, uint32_t arg, uint64_t left)
{
    tlog_ring_put(&recorder->ring,
                  (struct tlog_record){TLOG_RECORD_LEAVE, (uint8_t)outcome, slot, arg, left});
    tlog_close_call(recorder, left);
}

TLOG_INLINE void tlog_leave(struct tlog_call *call, enum tlog_outcome outcome, uint16_t slot,
                            uint32_t arg)
{
    if (TLOG_LIKELY(call->recorded))
        tlog_write_leave(&call->thread->recorder, outcome, slot, arg, call->left);
}

TLOG_INLINE void tlog_leave_as(struct tlog_call *call, enum tlog_outcome outcome,
                               const struct tlog_shape *shape, uint32_t arg)
{
    if (TLOG_LIKELY(call->recorded))
        tlog_leave(call, outcome, tlog_shape_slot(&call->thread->recorder, shape), arg);
}

TLOG_INLINE void tlog_leave_bare(struct tlog_call *call)
{
    tlog_leave(call, TLOG_OUTCOME_NONE, 0, 0);
}

TLOG_INLINE void tlog_leave_plain(struct tlog_call *call, int error)
{
    (void)error;
    tlog_stop_clock(call);
    tlog_leave_bare(call);
}

TLOG_INLINE void tlog_leave_failed_poll(struct tlog_call *call)
{
    if (TLOG_UNLIKELY(!call->recorded))
        return;
    tlog_poll_failed(&call->thread->recorder.ring, call->slot, call->entered, call->left);
    tlog_close_call(&call->thread->recorder, call->left);
}

TLOG_INLINE void tlog_leave_poll(struct tlog_call *call, int error, const int *flag)
{
    tlog_stop_clock(call);
    if (error == MPI_SUCCESS && !*flag)
        tlog_leave_failed_poll(call);
    else
        tlog_leave_bare(call);
}

/* A message that was too long for its buffer has still arrived. */
bool tlog_is_truncation(int error);
/* MPICH fails a collective in this way only on the ranks that got too little, after its messages.
 */
bool tlog_is_size_mismatch(int error, uint8_t operation);

TLOG_INLINE bool tlog_took_place(int error)
{
    return TLOG_LIKELY(error == MPI_SUCCESS) || tlog_is_truncation(error);
}

TLOG_INLINE void tlog_skip_as(const struct tlog_call *call, const struct tlog_shape *shape,
                              int32_t tag)
{
    struct tlog_shape copy;
    tlog_shape_copy(&copy, shape);
    tlog_skip(&call->thread->recorder, copy, tag, 1);
}

TLOG_INLINE void tlog_leave_operation(struct tlog_call *call, int error)
{
    bool took_place = tlog_took_place(error) || tlog_is_size_mismatch(error, call->shape.operation);
    if (TLOG_UNLIKELY(!call->recorded) && took_place)
        tlog_skip_as(call, &call->shape, call->tag);
    tlog_leave(call, took_place ? TLOG_OUTCOME_PLAIN : TLOG_OUTCOME_NONE, 0, 0);
}

TLOG_INLINE void tlog_leave_blocking(struct tlog_call *call, int error)
{
    tlog_stop_clock(call);
    tlog_leave_operation(call, error);
}

void tlog_write_action(struct tlog_thread *recorder, enum tlog_action_kind action,
                       const struct tlog_shape *shape, uint32_t request, int32_t tag);

#endif

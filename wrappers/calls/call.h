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
    bool recorded; /* else it is only counted */
    bool is_plain; /* its description took no slow step */
    bool repeats;  /* the call that `known` describes */
    const struct tlog_known_call *known;
    struct tlog_shape shape;
    int32_t tag; /* or the id of `request` */
    struct tlog_comm *comm;
    struct tlog_request *request;
    uint16_t slot;
    uint64_t shapes_version;
    struct tlog_record *place; /* the ring's cursor when `entered` was read */
    uint64_t entered;
    uint64_t left;
};

extern const struct tlog_function tlog_functions[];

TLOG_INLINE struct tlog_shape tlog_plain_shape(uint16_t function, uint64_t site)
{
    return (struct tlog_shape){
        .site = site, .peer = TLOG_NO_RANK, .source = TLOG_NO_RANK, .function = function};
}

/* `local` is a variable of the wrapper that the program called. */
TLOG_INLINE tlog_anchor *tlog_anchor_for(tlog_anchor *local)
{
#if defined(__x86_64__)
    /* The place of the return address is better still: the caller's next call overwrites it. */
    (void)local;
    return (tlog_anchor *)__builtin_dwarf_cfa() - 1;
#else
    *local = (uintptr_t)local;
    return local;
#endif
}

/* Returns false if the tracer has no interest in the call. */
TLOG_INLINE bool tlog_call_begin(struct tlog_call *call, tlog_anchor *anchor, uint16_t function,
                                 const void *site)
{
    enum tlog_admission admission = tlog_admit(anchor);
    struct tlog_shape shape = tlog_plain_shape(function, (uintptr_t)site);
    call->thread = tlog_mpi_thread(tlog_self);
    call->anchor = anchor;
    call->recorded = admission == TLOG_RECORDED;
    call->is_plain = false;
    call->repeats = false;
    call->known = NULL;
    tlog_shape_copy(&call->shape, &shape);
    call->tag = 0;
    call->comm = NULL;
    call->request = NULL;
    call->slot = 0;
    call->shapes_version = 0;
    /* Reading the counter waits for all work before it, while work after it overlaps with MPI's. */
    call->place = tlog_self->ring.next;
    call->entered = TLOG_LIKELY(call->recorded) ? tlog_now() : 0;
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

TLOG_INLINE void tlog_write_entry(const struct tlog_call *call, uint16_t slot)
{
    struct tlog_thread *recorder = &call->thread->recorder;
    recorder->anchor_value = *call->anchor;
    recorder->open_call = call->anchor;
    tlog_ring_put_prepared(
        &recorder->ring,
        (struct tlog_record){TLOG_RECORD_ENTER, 0, slot, (uint32_t)call->tag, call->entered});
}

TLOG_INLINE void tlog_enter_as(struct tlog_call *call, const struct tlog_shape *shape)
{
    if (TLOG_UNLIKELY(!call->recorded))
        return;
    struct tlog_thread *recorder = &call->thread->recorder;
    struct tlog_ring *ring = &recorder->ring;
    call->slot = tlog_shape_home(shape);
    call->is_plain = ring->next == call->place && ring->next < ring->prepared_end;
    /* The slow paths may write records, and their time is not MPI's. */
    if (TLOG_UNLIKELY(!tlog_shapes_equal(&recorder->shapes[call->slot], shape) ||
                      !call->is_plain)) {
        call->slot = tlog_shape_slot(recorder, shape);
        tlog_ring_prepare(ring);
        call->entered = tlog_now();
    }
    call->shapes_version = recorder->shapes_version;
    tlog_write_entry(call, call->slot);
}

TLOG_INLINE void tlog_enter(struct tlog_call *call)
{
    if (call->repeats)
        tlog_write_entry(call, call->known->slot);
    else
        tlog_enter_as(call, &call->shape);
}

/* For a call that prepares its operation, and does not start it. */
TLOG_INLINE void tlog_enter_plain(struct tlog_call *call)
{
    struct tlog_shape shape = tlog_plain_shape(call->shape.function, call->shape.site);
    tlog_enter_as(call, &shape);
}

TLOG_INLINE void tlog_enter_with_status(struct tlog_call *call, MPI_Status **status,
                                        MPI_Status *spare)
{
    if (*status == MPI_STATUS_IGNORE)
        *status = spare;
    tlog_enter(call);
}

/* The first step of leaving, so that the rest is not counted as MPI's time. */
TLOG_INLINE void tlog_stop_clock(struct tlog_call *call)
{
    call->left = call->repeats ? tlog_counter() : tlog_now();
}

TLOG_INLINE void tlog_write_leave(struct tlog_thread *recorder, enum tlog_outcome outcome,
                                  uint16_t slot, uint32_t arg, uint64_t left)
{
    recorder->open_call = NULL;
    tlog_ring_put(&recorder->ring,
                  (struct tlog_record){TLOG_RECORD_LEAVE, (uint8_t)outcome, slot, arg, left});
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
    call->thread->recorder.open_call = NULL;
    tlog_poll_failed(&call->thread->recorder, call->entered, call->left);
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

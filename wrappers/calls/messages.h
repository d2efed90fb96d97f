/* Sends, receives and probes. */
#ifndef TLOG_CALLS_MESSAGES_H
#define TLOG_CALLS_MESSAGES_H

#include "reference_runs/layout.h"
#include "wrappers/calls/call.h"
#include "wrappers/mpi_state/datatypes.h"

TLOG_INLINE int32_t tlog_peer(int rank)
{
    return TLOG_LIKELY(rank >= 0) ? rank : rank == MPI_ANY_SOURCE ? TLOG_ANY : TLOG_NO_RANK;
}

TLOG_INLINE int32_t tlog_tag(int tag)
{
    return tag == MPI_ANY_TAG ? TLOG_ANY : tag;
}

TLOG_INLINE bool tlog_describe_envelope(struct tlog_call *call, enum tlog_operation operation,
                                        int peer, int tag, MPI_Comm comm)
{
    if (TLOG_UNLIKELY(peer < 0) && peer == MPI_PROC_NULL)
        return false;
    /* The second half of a send-receive has it already. */
    if (!tlog_set_operation(call, operation,
                            call->comm ? call->comm : tlog_find_comm(&call->lookup, comm)))
        return false;
    if (operation == TLOG_OP_SEND)
        call->shape.peer = tlog_peer(peer);
    else
        call->shape.source = tlog_peer(peer);
    call->tag = tlog_tag(tag);
    return true;
}

TLOG_INLINE void tlog_describe_send(struct tlog_call *call, const void *address, MPI_Count count,
                                    MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    if (!tlog_describe_envelope(call, TLOG_OP_SEND, peer, tag, comm))
        return;
    call->shape.sent = tlog_note_message(&call->lookup, &call->shape, address, count, type, true);
}

TLOG_INLINE void tlog_describe_receive(struct tlog_call *call, const void *address, MPI_Count count,
                                       MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    if (!tlog_describe_envelope(call, TLOG_OP_RECEIVE, peer, tag, comm))
        return;
    call->shape.received =
        tlog_note_message(&call->lookup, &call->shape, address, count, type, false);
}

TLOG_INLINE void tlog_describe_probe(struct tlog_call *call, enum tlog_operation operation,
                                     int peer, int tag, MPI_Comm comm)
{
    tlog_describe_envelope(call, operation, peer, tag, comm);
}

/* With MPI_PROC_NULL on one side, it is a plain send or receive. */
TLOG_INLINE void tlog_describe_sendrecv(struct tlog_call *call, const void *address,
                                        MPI_Count count, MPI_Datatype type, int peer, int tag,
                                        const void *receive_address, MPI_Count receive_count,
                                        MPI_Datatype receive_type, int source, int receive_tag,
                                        MPI_Comm comm)
{
    tlog_describe_receive(call, receive_address, receive_count, receive_type, source, receive_tag,
                          comm);
    uint32_t receive_layout = call->shape.layout;
    tlog_describe_send(call, address, count, type, peer, tag, comm);
    if (call->comm && peer != MPI_PROC_NULL && source != MPI_PROC_NULL) {
        call->shape.operation = TLOG_OP_SENDRECV;
        call->shape.detail = tlog_tag(receive_tag);
        if (TLOG_UNLIKELY(call->shape.layout != receive_layout))
            call->shape.layout =
                tlog_layout_of_pair(&call->lookup, call->shape.layout, receive_layout);
    }
}

/* Most paths always pass the same communicator and type, whatever else changes. Their slots keep
 * those handles, which spares the caches. The `repeats` hooks do what the `describe` hooks would,
 * or return false. */
TLOG_INLINE bool tlog_slot_has_handles(const struct tlog_call *call, MPI_Datatype type,
                                       MPI_Comm comm)
{
    const struct tlog_slot_handles *kept = &call->slot->handles;
    return TLOG_LIKELY(kept->type_key == TLOG_HANDLE(type)) &&
           TLOG_LIKELY(kept->comm_key == TLOG_HANDLE(comm)) &&
           TLOG_LIKELY(kept->version ==
                       __atomic_load_n(&call->thread->handles_version, __ATOMIC_RELAXED));
}

/* After the entry of a call that was described on the fast path. */
TLOG_INLINE void tlog_keep_handles(const struct tlog_call *call, MPI_Comm comm)
{
    const struct tlog_cached_type *cached = call->lookup.type;
    if (!cached || cached->type.layout != call->shape.layout ||
        (cached->type.number | cached->type.layout) == 0)
        return;
    call->slot->handles = (struct tlog_slot_handles){
        .version = __atomic_load_n(&call->thread->handles_version, __ATOMIC_RELAXED),
        .comm_key = TLOG_HANDLE(comm),
        .type_key = call->lookup.type_key,
        .type_size = cached->type.size,
        .type_offset = cached->type.offset,
        .comm = call->comm};
}

TLOG_INLINE bool tlog_repeats_half(const struct tlog_call *call, const void *address,
                                   MPI_Count count, int peer, bool is_send)
{
    const struct tlog_call_slot *slot = call->slot;
    uint64_t bytes = (uint64_t)count * slot->handles.type_size;
    if (TLOG_UNLIKELY(peer < 0) && peer != MPI_ANY_SOURCE)
        return false;
    return TLOG_LIKELY(bytes - 1 < TLOG_PAGES_MATTER_FROM - 1) ||
           ((int64_t)bytes > 0 && slot->shape.layout != TLOG_LAYOUT_LOST &&
            tlog_pages_pass((uintptr_t)address + (uintptr_t)slot->handles.type_offset, bytes,
                            is_send));
}

TLOG_INLINE void tlog_repeat_half(struct tlog_call *call, enum tlog_operation operation,
                                  MPI_Count count, int peer, int tag)
{
    uint64_t bytes = (uint64_t)count * call->slot->handles.type_size;
    *(operation == TLOG_OP_SEND ? &call->shape.peer : &call->shape.source) = tlog_peer(peer);
    *(operation == TLOG_OP_SEND ? &call->shape.sent : &call->shape.received) = bytes;
    call->tag = tlog_tag(tag);
    call->shape.operation = (uint8_t)operation;
    call->repeats_handles = true;
    call->comm = call->slot->handles.comm;
    if (!call->comm)
        __builtin_unreachable();
}

TLOG_INLINE bool tlog_repeats_send(struct tlog_call *call, const void *address, MPI_Count count,
                                   MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    if (!tlog_slot_has_handles(call, type, comm) ||
        !tlog_repeats_half(call, address, count, peer, true))
        return false;
    tlog_repeat_half(call, TLOG_OP_SEND, count, peer, tag);
    return true;
}

TLOG_INLINE bool tlog_repeats_receive(struct tlog_call *call, const void *address, MPI_Count count,
                                      MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    if (!tlog_slot_has_handles(call, type, comm) ||
        !tlog_repeats_half(call, address, count, peer, false))
        return false;
    tlog_repeat_half(call, TLOG_OP_RECEIVE, count, peer, tag);
    return true;
}

TLOG_INLINE bool tlog_repeats_sendrecv(struct tlog_call *call, const void *address, MPI_Count count,
                                       MPI_Datatype type, int peer, int tag,
                                       const void *receive_address, MPI_Count receive_count,
                                       MPI_Datatype receive_type, int source, int receive_tag,
                                       MPI_Comm comm)
{
    if (TLOG_UNLIKELY(type != receive_type) || !tlog_slot_has_handles(call, type, comm) ||
        TLOG_UNLIKELY(call->slot->shape.operation != TLOG_OP_SENDRECV) ||
        !tlog_repeats_half(call, receive_address, receive_count, source, false) ||
        !tlog_repeats_half(call, address, count, peer, true))
        return false;
    tlog_repeat_half(call, TLOG_OP_RECEIVE, receive_count, source, receive_tag);
    tlog_repeat_half(call, TLOG_OP_SEND, count, peer, tag);
    call->shape.operation = TLOG_OP_SENDRECV;
    call->shape.detail = tlog_tag(receive_tag);
    return true;
}

/* One half of a send-receive. */
TLOG_INLINE struct tlog_shape tlog_half(const struct tlog_shape *whole,
                                        enum tlog_operation operation)
{
    struct tlog_shape shape;
    tlog_shape_copy(&shape, whole);
    shape.operation = (uint8_t)operation;
    shape.detail = 0;
    if (operation == TLOG_OP_SEND) {
        shape.source = TLOG_NO_RANK;
        shape.received = 0;
    } else {
        shape.peer = TLOG_NO_RANK;
        shape.sent = 0;
    }
    return shape;
}

TLOG_INLINE void tlog_leave_received(struct tlog_call *call, int error, const MPI_Status *status)
{
    tlog_stop_clock(call);
    if (call->shape.source == TLOG_NO_RANK || !tlog_took_place(error)) {
        tlog_leave_operation(call, error);
        return;
    }
    uint64_t bytes = error == MPI_SUCCESS ? tlog_status_bytes(status) : call->shape.received;
    if (TLOG_LIKELY(call->recorded && status->MPI_SOURCE == call->shape.source &&
                    bytes == call->shape.received)) {
        tlog_leave(call, TLOG_OUTCOME_RESULT, tlog_slot_number(call->slot),
                   (uint32_t)status->MPI_TAG);
        return;
    }
    struct tlog_shape result;
    tlog_shape_copy(&result, &call->shape);
    result.source = status->MPI_SOURCE;
    result.received = bytes;
    if (TLOG_UNLIKELY(!call->recorded)) {
        struct tlog_shape send = tlog_half(&result, TLOG_OP_SEND);
        struct tlog_shape receive = tlog_half(&result, TLOG_OP_RECEIVE);
        tlog_skip_as(call, &send, call->tag);
        tlog_skip_as(call, &receive, status->MPI_TAG);
    }
    tlog_leave_as(call, TLOG_OUTCOME_RESULT, &result, (uint32_t)status->MPI_TAG);
}

void tlog_leave_found(struct tlog_call call, const MPI_Message *message, const MPI_Status *status);

/* `flag` is NULL for a probe that blocks, and `message` for one that does not match. */
TLOG_INLINE void tlog_leave_probe(struct tlog_call *call, int error, const int *flag,
                                  const MPI_Message *message, const MPI_Status *status)
{
    tlog_stop_clock(call);
    if (error == MPI_SUCCESS && flag && !*flag)
        tlog_leave_failed_poll(call);
    else if (error == MPI_SUCCESS && call->comm)
        tlog_leave_found(*call, message, status);
    else
        tlog_leave_bare(call);
}

/* A message that a probe has matched is kept as a receive that has started. */
void tlog_claim_message(struct tlog_call *call, const MPI_Message *message);
void tlog_leave_message(struct tlog_call *call, int error, const MPI_Message *message,
                        const MPI_Status *status);
void tlog_leave_imrecv(struct tlog_call *call, int error, const MPI_Request *request);

#endif

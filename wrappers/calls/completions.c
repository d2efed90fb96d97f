#include "wrappers/calls/completions.h"

#include "wrappers/calls/messages.h"
#include "wrappers/calls/starts.h"

bool tlog_program_cancels;

bool tlog_was_cancelled(const struct tlog_request *request, const MPI_Status *status)
{
    uint8_t operation = request->shape.operation;
    int cancelled = 0;
    if (tlog_may_be_cancelled() && (operation == TLOG_OP_SEND || operation == TLOG_OP_RECEIVE))
        PMPI_Test_cancelled(status, &cancelled);
    return cancelled;
}

TLOG_INLINE void apply_status(const MPI_Status *status, struct tlog_shape *shape, int32_t *tag)
{
    if (shape->operation == TLOG_OP_RECEIVE) {
        if (shape->source == TLOG_ANY)
            shape->source = status->MPI_SOURCE;
        if (*tag == TLOG_ANY)
            *tag = status->MPI_TAG;
    }
    if (tlog_status_has_bytes(shape)) {
        uint64_t bytes = tlog_status_bytes(status);
        shape->received = bytes < shape->received ? bytes : shape->received;
    }
}

/* MPICH's status of MPI_Isendrecv is wrong, so the receive stays as it was posted. */
static void write_sendrecv_end(struct tlog_thread *recorder, const struct tlog_request *request,
                               enum tlog_action_kind action)
{
    struct tlog_shape send = tlog_half(&request->shape, TLOG_OP_SEND);
    struct tlog_shape receive = tlog_half(&request->shape, TLOG_OP_RECEIVE);
    tlog_write_action(recorder, action, &send, request->latest_id, request->tag);
    tlog_write_action(recorder, action, &receive, request->latest_id + 1, request->shape.detail);
}

/* Ends the call with the request's shape as it turned out. */
static void write_completion(struct tlog_thread *recorder, struct tlog_request *request,
                             const MPI_Status *status, uint64_t left)
{
    tlog_request_deactivate(request);
    int32_t tag = request->tag;
    struct tlog_shape shape;
    tlog_shape_copy(&shape, &request->shape);
    apply_status(status, &shape, &tag);
    tlog_comm_define(recorder, request->comm);
    tlog_write_leave(recorder, TLOG_OUTCOME_COMPLETED, tlog_shape_slot(recorder, &shape),
                     (uint32_t)tag, left);
}

void tlog_end_request(struct tlog_mpi_thread *thread, struct tlog_request *request, bool recorded,
                      int error, const MPI_Status *status)
{
    struct tlog_thread *recorder = &thread->recorder;
    bool was_active = request->active;
    tlog_request_deactivate(request);
    if (!was_active || request->shape.operation == TLOG_OP_NONE)
        return;
    enum tlog_action_kind action = TLOG_ACTION_RELEASED;
    if (status && tlog_took_place(error))
        action =
            tlog_was_cancelled(request, status) ? TLOG_ACTION_CANCELLED : TLOG_ACTION_COMPLETED;
    tlog_comm_define(recorder, request->comm);
    if (request->latest_id == 0) {
        if (action == TLOG_ACTION_CANCELLED)
            tlog_skip(recorder, request->shape, request->tag, -1);
        return;
    }
    if (!recorded)
        tlog_ring_put_now(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_TIME});
    if (request->shape.operation == TLOG_OP_SENDRECV) {
        write_sendrecv_end(recorder, request, action);
        return;
    }
    int32_t tag = request->tag;
    struct tlog_shape shape = request->shape;
    if (action == TLOG_ACTION_COMPLETED)
        apply_status(status, &shape, &tag);
    /* The status of a truncated message has no size to rely on. */
    if (error != MPI_SUCCESS)
        shape.received = request->shape.received;
    tlog_write_action(recorder, action, &shape, request->latest_id, tag);
}

void tlog_leave_completed_slowly(struct tlog_mpi_thread *thread, struct tlog_request *request,
                                 bool recorded, int error, bool freed, const MPI_Status *status,
                                 uint64_t left)
{
    if (tlog_active_id(request) != 0 && error == MPI_SUCCESS && recorded &&
        request->shape.operation != TLOG_OP_SENDRECV && !tlog_was_cancelled(request, status)) {
        write_completion(&thread->recorder, request, status, left);
    } else {
        if (request && (freed || tlog_took_place(error)))
            tlog_end_request(thread, request, recorded, error, status);
        if (recorded)
            tlog_write_leave(&thread->recorder, TLOG_OUTCOME_NONE, 0, 0, left);
    }
    if (request)
        tlog_settle_request(thread, request, freed);
}

void tlog_leave_free(struct tlog_call *call, int error, const MPI_Request *handle)
{
    tlog_stop_clock(call);
    if (call->request) {
        bool freed = *handle == MPI_REQUEST_NULL;
        if (freed)
            tlog_end_request(call->thread, call->request, call->recorded, error, NULL);
        tlog_settle_request(call->thread, call->request, freed);
    }
    tlog_leave_bare(call);
}

void tlog_enter_cancel(struct tlog_call *call)
{
    __atomic_store_n(&tlog_program_cancels, true, __ATOMIC_SEQ_CST);
    tlog_enter(call);
}

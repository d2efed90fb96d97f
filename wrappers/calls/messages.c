#include "wrappers/calls/messages.h"

#include "wrappers/calls/completions.h"
#include "wrappers/calls/starts.h"

void tlog_leave_found(struct tlog_call call, const MPI_Message *message, const MPI_Status *status)
{
    call.shape.source = status->MPI_SOURCE;
    call.shape.received = tlog_status_bytes(status);
    call.tag = status->MPI_TAG;
    if (!message) {
        tlog_leave_as(&call, TLOG_OUTCOME_RESULT, &call.shape, (uint32_t)call.tag);
        return;
    }
    struct tlog_request *request = tlog_request_for(&call, TLOG_MESSAGE_KEY(*message), NULL);
    if (!request) {
        tlog_leave_bare(&call);
        return;
    }
    request->shape.operation = TLOG_OP_RECEIVE;
    if (call.recorded) {
        tlog_request_activate(call.thread, request, 1);
        call.shape.detail = call.tag;
        tlog_leave_as(&call, TLOG_OUTCOME_STARTED, &call.shape, request->id);
    } else {
        tlog_start_request(call.thread, request, false);
    }
    tlog_request_insert(request);
}

void tlog_claim_message(struct tlog_call *call, const MPI_Message *message)
{
    if (message)
        tlog_hold_request(call, tlog_request_find_slowly(TLOG_MESSAGE_KEY(*message), NULL, true));
}

void tlog_leave_message(struct tlog_call *call, int error, const MPI_Message *message,
                        const MPI_Status *status)
{
    tlog_stop_clock(call);
    /* MPICH frees a truncated message too, but leaves its handle in the variable. */
    bool freed = call->request && (*message == MPI_MESSAGE_NULL || tlog_took_place(error));
    tlog_leave_completed(call, error, freed, status);
}

void tlog_leave_imrecv(struct tlog_call *call, int error, const MPI_Request *request)
{
    if (!call->request) {
        tlog_leave_started(call, error, request);
        return;
    }
    tlog_leave_plain(call, error);
    if (error == MPI_SUCCESS) {
        call->request->key = TLOG_REQUEST_KEY(*request);
        call->request->variable = request;
    }
    tlog_request_insert(call->request);
}

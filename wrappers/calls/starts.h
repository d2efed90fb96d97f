/* The calls that make and start requests. */
#ifndef TLOG_CALLS_STARTS_H
#define TLOG_CALLS_STARTS_H

#include "wrappers/calls/call.h"
#include "wrappers/request_table.h"

/* A status tells nothing about a send, and a partitioned receive always fills its buffer. */
TLOG_INLINE bool tlog_status_has_bytes(const struct tlog_shape *shape)
{
    return (shape->operation == TLOG_OP_RECEIVE && shape->detail == 0) ||
           shape->operation == TLOG_OP_FILE_READ;
}

TLOG_INLINE enum tlog_as_started tlog_when_as_started(const struct tlog_shape *shape, int32_t tag)
{
    if (shape->operation == TLOG_OP_SENDRECV || shape->operation == TLOG_OP_MATCHED_PROBE)
        return TLOG_NEVER_AS_STARTED;
    if (!tlog_status_has_bytes(shape))
        return TLOG_ALWAYS_AS_STARTED;
    return shape->source == TLOG_ANY || tag == TLOG_ANY ? TLOG_NEVER_AS_STARTED
                                                        : TLOG_AS_STARTED_IF_FULL;
}

/* An inactive entry for the call's operation, not yet in the table. Even a request that does
 * nothing needs one, as it shares its handle with others. */
TLOG_INLINE struct tlog_request *tlog_request_for(const struct tlog_call *call, uint64_t key,
                                                  const void *variable)
{
    struct tlog_request *request = tlog_request_new(call->thread, call->comm, key, variable);
    if (TLOG_UNLIKELY(!request))
        return NULL;
    tlog_request_deactivate(request);
    request->latest_id = 0;
    request->tag = call->tag;
    request->as_started = (uint8_t)tlog_when_as_started(&call->shape, call->tag);
    /* A probe has changed its shape since it was entered. */
    if (call->lookup.is_fast && call->shape.operation != TLOG_OP_MATCHED_PROBE)
        request->shape = call->slot->shape;
    else
        tlog_shape_copy(&request->shape, &call->shape);
    return request;
}

/* Activates a request, with records of its own. */
void tlog_start_request(struct tlog_mpi_thread *thread, struct tlog_request *request,
                        bool recorded);

TLOG_INLINE void tlog_leave_after_start(struct tlog_call *call, int error,
                                        const MPI_Request *handle)
{
    struct tlog_request *request = TLOG_LIKELY(error == MPI_SUCCESS)
                                       ? tlog_request_for(call, TLOG_REQUEST_KEY(*handle), handle)
                                       : NULL;
    uint8_t operation = call->shape.operation;
    if (TLOG_LIKELY(request && call->recorded && operation != TLOG_OP_NONE &&
                    operation != TLOG_OP_SENDRECV)) {
        tlog_leave(call, TLOG_OUTCOME_STARTED, 0, tlog_request_activate(call->thread, request, 1));
    } else {
        if (request)
            tlog_start_request(call->thread, request, call->recorded);
        tlog_leave_bare(call);
    }
    if (TLOG_LIKELY(request))
        tlog_request_insert(request);
}

TLOG_INLINE void tlog_leave_started(struct tlog_call *call, int error, const MPI_Request *handle)
{
    tlog_stop_clock(call);
    tlog_leave_after_start(call, error, handle);
}

void tlog_leave_persistent(struct tlog_call *call, int error, const MPI_Request *handle);
void tlog_leave_partitioned(struct tlog_call *call, int error, const MPI_Request *handle);
void tlog_restart_requests(struct tlog_mpi_thread *thread, bool recorded, int count,
                           const MPI_Request *handles);

/* MPI_Start and MPI_Startall. */
TLOG_INLINE void tlog_leave_start(struct tlog_call *call, int error, int count,
                                  const MPI_Request *handles)
{
    if (TLOG_LIKELY(error == MPI_SUCCESS))
        tlog_restart_requests(call->thread, call->recorded, count, handles);
    tlog_leave_plain(call, error);
}

#endif

/* The calls that make and start requests. */
#ifndef TLOG_CALLS_STARTS_H
#define TLOG_CALLS_STARTS_H

#include "wrappers/calls/call.h"
#include "wrappers/request_table.h"

/* An inactive entry for the call's operation, not yet in the table. Even a request that does
 * nothing needs one, as it shares its handle with others. */
TLOG_INLINE struct tlog_request *tlog_request_for(const struct tlog_call *call, uint64_t key,
                                                  const void *variable)
{
    struct tlog_request *request = tlog_request_new(call->thread, call->comm);
    if (TLOG_UNLIKELY(!request))
        return NULL;
    request->key = key;
    request->variable = variable;
    request->id = 0;
    request->tag = call->tag;
    request->active = false;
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
        request->active = true;
        tlog_request_number(call->thread, request, 1);
        tlog_leave(call, TLOG_OUTCOME_STARTED, 0, request->id);
    } else {
        if (request)
            tlog_start_request(call->thread, request, call->recorded);
        tlog_leave_bare(call);
    }
    if (TLOG_LIKELY(request))
        tlog_request_insert(request, false);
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

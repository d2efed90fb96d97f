/* The calls that make and start requests. */
#ifndef TLOG_CALLS_STARTS_H
#define TLOG_CALLS_STARTS_H

#include "reference_runs/layout.h"
#include "wrappers/calls/call.h"
#include "wrappers/calls/id_runs.h"
#include "wrappers/mpi_state/request_table.h"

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
    bool has_wildcard = shape->operation == TLOG_OP_RECEIVE && (shape->source | tag) < 0;
    return has_wildcard ? TLOG_NEVER_AS_STARTED : TLOG_AS_STARTED_IF_FULL;
}

/* An inactive entry for the call's operation, not yet in the table. Even a request that does
 * nothing needs one, as it may share its handle with others. */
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

/* The usual start: the variable's entry is vacant, and was last used on this communicator. */
TLOG_INLINE bool tlog_leave_in_vacant_entry(struct tlog_call *call, const MPI_Request *handle)
{
    struct tlog_request *request = tlog_variable_entry(handle);
    uint32_t id = call->thread->next_request_id;
    if (TLOG_UNLIKELY(tlog_is_thread_multiple) || TLOG_UNLIKELY(request->home != TLOG_VACANT) ||
        TLOG_UNLIKELY(request->comm != call->comm) || TLOG_UNLIKELY(id % TLOG_RECENT_REQUESTS == 0))
        return false;
    call->thread->next_request_id = id + 1;
    request->key = TLOG_REQUEST_KEY(*handle);
    request->variable = handle;
    request->id = request->latest_id = request->birth = id;
    request->active = true;
    request->home = TLOG_BY_VARIABLE;
    request->tag = call->tag;
    request->as_started = (uint8_t)tlog_when_as_started(&call->shape, call->tag);
    request->shape = call->slot->shape;
    tlog_leave(call, TLOG_OUTCOME_STARTED, 0, id);
    return true;
}

TLOG_INLINE void tlog_leave_started(struct tlog_call *call, int error, const MPI_Request *handle)
{
    tlog_stop_clock(call);
    if (!call->lookup.is_fast || !call->comm || TLOG_UNLIKELY(error != MPI_SUCCESS) ||
        !tlog_leave_in_vacant_entry(call, handle))
        tlog_leave_after_start(call, error, handle);
}

void tlog_leave_persistent(struct tlog_call *call, int error, const MPI_Request *handle);
void tlog_leave_partitioned(struct tlog_call *call, int error, const MPI_Request *handle);

/* Restarts the requests from `handle` on that have entries in a row, and had ids in a row last
 * time, with one record. Returns the first that it leaves. */
TLOG_INLINE const MPI_Request *tlog_restart_row(struct tlog_mpi_thread *thread,
                                                const MPI_Request *handle, const MPI_Request *end)
{
    struct tlog_request *request = tlog_variable_entry(handle);
    const uint32_t first = thread->next_request_id, earlier = request->latest_id;
    if (TLOG_UNLIKELY(-first % TLOG_RECENT_REQUESTS < (size_t)(end - handle)) ||
        TLOG_UNLIKELY(earlier == 0) || TLOG_UNLIKELY(!tlog_start_is_recent(thread, earlier)))
        return handle;
    uint32_t id = first;
    for (; handle < end && tlog_request_is_in(request, handle) &&
           TLOG_LIKELY(request->home == TLOG_BY_VARIABLE) &&
           TLOG_LIKELY(request->latest_id + (first - earlier) == id) &&
           TLOG_LIKELY(!tlog_has_large_buffer(&request->shape));
         handle++, request = tlog_next_entry(request), id++) {
        request->id = request->latest_id = id;
        request->active = true;
    }
    thread->next_request_id = id;
    if (TLOG_LIKELY(id != first))
        tlog_ring_put(&thread->recorder.ring,
                      tlog_id_run_record(
                          (struct tlog_id_run){TLOG_RECORD_RESTARTED, first, id, first - earlier}));
    return handle;
}

void tlog_restart_requests(struct tlog_mpi_thread *thread, bool recorded, const MPI_Request *handle,
                           const MPI_Request *end);

/* MPI_Start and MPI_Startall. */
TLOG_INLINE void tlog_leave_start(struct tlog_call *call, int error, int count,
                                  const MPI_Request *handles)
{
    if (TLOG_LIKELY(error == MPI_SUCCESS) && TLOG_LIKELY(count > 0)) {
        const MPI_Request *end = handles + count;
        if (call->lookup.is_fast && TLOG_LIKELY(!tlog_is_thread_multiple))
            handles = tlog_restart_row(call->thread, handles, end);
        if (TLOG_UNLIKELY(handles < end))
            tlog_restart_requests(call->thread, call->recorded, handles, end);
    }
    tlog_leave_plain(call, error);
}

#endif

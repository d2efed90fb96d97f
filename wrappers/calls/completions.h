/* The calls that complete, cancel or free one request. */
#ifndef TLOG_CALLS_COMPLETIONS_H
#define TLOG_CALLS_COMPLETIONS_H

#include "wrappers/calls/call.h"
#include "wrappers/mpi_state/datatypes.h"
#include "wrappers/mpi_state/request_table.h"

/* Until the program has called MPI_Cancel, MPI_Test_cancelled can be skipped. */
extern TLOG_HIDDEN bool tlog_program_cancels;

/* Deactivates a request, with records of its own. Without a status, its end is unknown. */
void tlog_end_request(struct tlog_mpi_thread *thread, struct tlog_request *request, bool recorded,
                      int error, const MPI_Status *status);

/* Ends the claim on a request. */
TLOG_INLINE void tlog_settle_request(struct tlog_mpi_thread *thread, struct tlog_request *request,
                                     bool freed)
{
    if (TLOG_LIKELY(freed))
        tlog_request_delete(thread, request);
    else
        tlog_request_put_back(request);
}

TLOG_INLINE uint32_t tlog_active_id(const struct tlog_request *request)
{
    return TLOG_LIKELY(request) ? request->id : 0;
}

TLOG_INLINE struct tlog_request *tlog_claim_handle(const MPI_Request *handle)
{
    return TLOG_LIKELY(handle) && TLOG_LIKELY(*handle != MPI_REQUEST_NULL)
               ? tlog_request_find(TLOG_REQUEST_KEY(*handle), handle, true)
               : NULL;
}

TLOG_INLINE void tlog_hold_request(struct tlog_call *call, struct tlog_request *request)
{
    call->request = request;
    call->tag = (int32_t)tlog_active_id(request);
}

TLOG_INLINE void tlog_claim_one(struct tlog_call *call, const MPI_Request *handle)
{
    tlog_hold_request(call, tlog_claim_handle(handle));
}

bool tlog_was_cancelled(const struct tlog_request *request, const MPI_Status *status);

TLOG_INLINE bool tlog_status_is_as_started(const struct tlog_request *request,
                                           const MPI_Status *status)
{
    return request->as_started == TLOG_ALWAYS_AS_STARTED ||
           (TLOG_LIKELY(request->as_started == TLOG_AS_STARTED_IF_FULL) &&
            TLOG_LIKELY(tlog_status_bytes(status) == request->shape.received));
}

TLOG_INLINE bool tlog_may_be_cancelled(void)
{
    return TLOG_UNLIKELY(__atomic_load_n(&tlog_program_cancels, __ATOMIC_RELAXED));
}

/* Whether the log's record of its start says all about a request that has ended without error. */
TLOG_INLINE bool tlog_ended_as_started(const struct tlog_mpi_thread *thread,
                                       const struct tlog_request *request, const MPI_Status *status)
{
    return TLOG_LIKELY(tlog_start_is_recent(thread, request->id)) &&
           tlog_status_is_as_started(request, status) &&
           (!tlog_may_be_cancelled() || !tlog_was_cancelled(request, status));
}

/* Ends the call and the claim, whatever has happened. */
void tlog_leave_completed_slowly(struct tlog_mpi_thread *thread, struct tlog_request *request,
                                 bool recorded, int error, bool freed, const MPI_Status *status,
                                 uint64_t left);

TLOG_INLINE void tlog_leave_completed(struct tlog_call *call, int error, bool freed,
                                      const MPI_Status *status)
{
    struct tlog_request *request = call->request;
    if (TLOG_LIKELY(call->tag != 0) && TLOG_LIKELY(error == MPI_SUCCESS) &&
        TLOG_LIKELY(call->recorded) &&
        TLOG_LIKELY(tlog_ended_as_started(call->thread, request, status))) {
        tlog_leave(call, TLOG_OUTCOME_COMPLETED, TLOG_SLOT_AS_STARTED, 0);
        tlog_request_deactivate(request);
        tlog_settle_request(call->thread, request, freed);
    } else {
        tlog_leave_completed_slowly(call->thread, request, call->recorded, error, freed, status,
                                    call->left);
    }
}

/* `flag` is NULL for a wait. */
TLOG_INLINE void tlog_leave_one(struct tlog_call *call, int error, const MPI_Request *handle,
                                const int *flag, const MPI_Status *status)
{
    tlog_stop_clock(call);
    if (flag && error == MPI_SUCCESS && !*flag) {
        if (call->request)
            tlog_request_put_back(call->request);
        tlog_leave_failed_poll(call);
        return;
    }
    tlog_leave_completed(call, error, TLOG_LIKELY(call->request) && *handle == MPI_REQUEST_NULL,
                         status);
}

void tlog_leave_free(struct tlog_call *call, int error, const MPI_Request *handle);
void tlog_enter_cancel(struct tlog_call *call);

#endif

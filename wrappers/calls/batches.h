/* The waits and tests on an array of requests. Most of these complete few of their requests, so
 * they only copy the handles, and look up afterwards those that have ended. */
#ifndef TLOG_CALLS_BATCHES_H
#define TLOG_CALLS_BATCHES_H

#include "wrappers/calls/completions.h"

#include <stdlib.h>
#include <string.h>

enum {
    TLOG_BATCH_ALL = 1,
    TLOG_BATCH_ANY = 2,
    TLOG_BATCH_SOME = 4,
    TLOG_BATCH_WAITS = 8,
    TLOG_BATCH_ON_STACK = 64,
    TLOG_MANY_REQUESTS = 256, /* going through more is shown as the tracer's time */
};

struct tlog_batch {
    int kind;
    int count; /* 0 without memory */
    bool is_claimed;
    const MPI_Request *handles;
    union {
        MPI_Request *before;           /* the call */
        struct tlog_request **claimed; /* if is_claimed */
    };
    MPI_Status *statuses;
    struct tlog_request *few_requests[TLOG_BATCH_ON_STACK];
    MPI_Status few_statuses[TLOG_BATCH_ON_STACK];
};

void tlog_batch_allocate(struct tlog_batch *batch);
/* Claims the requests if need be, and writes which ones a wait is for. */
void tlog_batch_begin(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                      uint64_t entered);
void tlog_batch_end(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                    int error, int results, const int *indices);
/* The same for the usual MPI_Waitall: recorded, on few requests, and without error. */
void tlog_batch_begin_all(struct tlog_mpi_thread *thread, struct tlog_batch *batch);
void tlog_batch_end_all(struct tlog_mpi_thread *thread, struct tlog_batch *batch);

TLOG_INLINE uint32_t tlog_id_of_handle(const MPI_Request *handle)
{
    return *handle == MPI_REQUEST_NULL
               ? 0
               : tlog_active_id(tlog_request_find(TLOG_REQUEST_KEY(*handle), handle, false));
}

/* Replaces statuses that the program ignores. */
TLOG_INLINE void tlog_enter_batch(struct tlog_call *call, struct tlog_batch *batch, int kind,
                                  int count, const MPI_Request *handles, MPI_Status **statuses)
{
    batch->kind = kind;
    batch->count = count > 0 && handles ? count : 0;
    batch->handles = handles;
    batch->claimed = batch->few_requests;
    batch->statuses = batch->few_statuses;
    if (TLOG_UNLIKELY(batch->count > TLOG_BATCH_ON_STACK))
        tlog_batch_allocate(batch);
    if (*statuses == (kind & TLOG_BATCH_ANY ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE))
        *statuses = batch->count > 0 ? batch->statuses : *statuses;
    batch->statuses = *statuses;
    for (int index = 0; !(kind & TLOG_BATCH_WAITS) && call->tag == 0 && index < batch->count;
         index++)
        call->tag = (int32_t)tlog_id_of_handle(&handles[index]);
    tlog_enter(call);

    batch->is_claimed =
        kind == (TLOG_BATCH_ALL | TLOG_BATCH_WAITS) || !tlog_requests_are_own(call->thread);
    if (!batch->is_claimed && batch->count > 0)
        memcpy(batch->before, handles, (size_t)batch->count * sizeof(MPI_Request));
    if (kind == (TLOG_BATCH_ALL | TLOG_BATCH_WAITS) && call->recorded &&
        TLOG_LIKELY(batch->count <= TLOG_MANY_REQUESTS))
        tlog_batch_begin_all(call->thread, batch);
    else if (kind & TLOG_BATCH_WAITS || TLOG_UNLIKELY(batch->is_claimed))
        tlog_batch_begin(call->thread, batch, call->recorded, call->entered);
}

/* How many statuses the call has filled. */
TLOG_INLINE int tlog_count_results(const struct tlog_batch *batch, int error, const int *flag,
                                   const int *done, const int *indices)
{
    if (batch->count == 0)
        return 0;
    if (indices && !done)
        return tlog_took_place(error) && (!flag || *flag);
    if (error != MPI_SUCCESS && !tlog_has_errors_in_statuses(error))
        return 0;
    if (done)
        return *done == MPI_UNDEFINED ? 0 : *done;
    return error != MPI_SUCCESS || !flag || *flag ? batch->count : 0;
}

/* Those of the results that the function does not have are NULL. */
TLOG_INLINE void tlog_leave_batch(struct tlog_call *call, int error, struct tlog_batch *batch,
                                  const int *flag, const int *done, const int *indices)
{
    bool failed = error == MPI_SUCCESS && (flag ? !*flag : done && *done == 0);
    if (!flag && !indices && call->recorded && TLOG_LIKELY(error == MPI_SUCCESS) &&
        TLOG_LIKELY(batch->count <= TLOG_MANY_REQUESTS))
        tlog_batch_end_all(call->thread, batch);
    else if (!failed || TLOG_UNLIKELY(batch->is_claimed))
        tlog_batch_end(call->thread, batch, call->recorded, error,
                       tlog_count_results(batch, error, flag, done, indices), indices);
    if (TLOG_UNLIKELY(batch->claimed != batch->few_requests))
        free(batch->claimed);
    /* Last, so that none of this counts as the program's computing. */
    tlog_stop_clock(call);
    if (failed)
        tlog_leave_failed_poll(call);
    else
        tlog_leave_bare(call);
}

#endif

/* The waits and tests on an array of requests. Most of these complete few of their requests, so
 * they only copy the handles, and look up afterwards those that have ended. */
#ifndef TLOG_CALLS_BATCHES_H
#define TLOG_CALLS_BATCHES_H

#include "wrappers/calls/completions.h"
#include "wrappers/calls/id_runs.h"

#include <stdlib.h>
#include <string.h>

enum {
    TLOG_BATCH_ALL = 1,
    TLOG_BATCH_ANY = 2,
    TLOG_BATCH_SOME = 4,
    TLOG_BATCH_WAITS = 8,
    TLOG_BATCH_ON_STACK = 64,
    TLOG_MANY_REQUESTS = 256, /* time spent on a longer array is recorded as the tracer's */
};

struct tlog_batch {
    int kind;
    int count; /* 0 without memory */
    bool is_claimed;
    const MPI_Request *handles;
    void *kept; /* the claimed entries, or else the handles before the call */
    MPI_Status *statuses;
    int row; /* see tlog_claim_row */
};

struct tlog_batch_room {
    struct tlog_request *kept[TLOG_BATCH_ON_STACK];
    MPI_Status statuses[TLOG_BATCH_ON_STACK];
};

/* For the functions below, so that the wrapper's own can stay in registers. */
#define TLOG_BATCH_COPY(b)                                                                         \
    (&(struct tlog_batch){(b)->kind, (b)->count, (b)->is_claimed, (b)->handles, (b)->kept,         \
                          (b)->statuses, (b)->row})

/* Claims the requests after the row if need be, and writes which ones a wait is for. */
void tlog_batch_begin(struct tlog_mpi_thread *thread, const struct tlog_batch *batch, bool recorded,
                      uint64_t entered);
/* Takes the results from `first` on. */
void tlog_batch_end(struct tlog_mpi_thread *thread, const struct tlog_batch *batch, bool recorded,
                    int error, int first, int results, const int *indices);

/* Most programs fill an array in order, so its requests have consecutive entries and ids. Claims
 * the leading ones that do, as awaited, and returns how many. */
TLOG_INLINE int tlog_claim_row(struct tlog_ring *ring, const MPI_Request *handles, int count)
{
    struct tlog_request *request = tlog_variable_entry(handles);
    const uint32_t first = request->id;
    if (TLOG_UNLIKELY(first == 0))
        return 0;
    uint32_t id = first;
    for (const MPI_Request *end = handles + count;
         handles < end && tlog_request_is_in(request, handles) && TLOG_LIKELY(request->id == id);
         handles++, request = tlog_next_entry(request), id++)
        request->home = TLOG_BY_VARIABLE_AND_CLAIMED;
    if (TLOG_LIKELY(id != first))
        tlog_ring_put_prepared(
            ring, tlog_id_run_record((struct tlog_id_run){TLOG_RECORD_AWAITS, first, id, 0}));
    return (int)(id - first);
}

/* Ends the first requests of that row that have completed as started, and returns how many. */
TLOG_INLINE int tlog_complete_row(struct tlog_mpi_thread *thread, const struct tlog_batch *batch)
{
    struct tlog_request *request = tlog_variable_entry(batch->handles);
    const uint32_t first = request->id;
    if (TLOG_UNLIKELY(batch->row == 0) || tlog_may_be_cancelled() ||
        TLOG_UNLIKELY(!tlog_start_is_recent(thread, first)) ||
        TLOG_UNLIKELY(thread->next_request_id - first < (uint32_t)batch->row))
        return 0;
    const MPI_Request *handle = batch->handles, *end = handle + batch->row;
    for (const MPI_Status *status = batch->statuses;
         handle < end && tlog_status_is_as_started(request, status);
         handle++, request = tlog_next_entry(request), status++)
        tlog_request_release(request, *handle == MPI_REQUEST_NULL);
    uint32_t count = (uint32_t)(handle - batch->handles);
    if (TLOG_LIKELY(count > 0))
        tlog_ring_put(&thread->recorder.ring, tlog_id_run_record((struct tlog_id_run){
                                                  TLOG_RECORD_COMPLETED, first, first + count, 0}));
    return (int)count;
}

TLOG_INLINE uint32_t tlog_id_of_handle(const MPI_Request *handle)
{
    return *handle == MPI_REQUEST_NULL
               ? 0
               : tlog_active_id(tlog_request_find(TLOG_REQUEST_KEY(*handle), handle, false));
}

TLOG_INLINE void tlog_batch_allocate(struct tlog_batch *batch)
{
    size_t count = (size_t)batch->count, statuses = batch->kind & TLOG_BATCH_ANY ? 1 : count;
    struct tlog_request **room = malloc(count * sizeof(void *) + statuses * sizeof(MPI_Status));
    if (room) {
        batch->kept = room;
        batch->statuses = (MPI_Status *)(room + count);
    } else {
        batch->count = 0;
    }
}

/* Replaces statuses that the program ignores. */
TLOG_INLINE void tlog_enter_batch(struct tlog_call *call, struct tlog_batch *batch,
                                  struct tlog_batch_room *room, int kind, int count,
                                  const MPI_Request *handles, MPI_Status **statuses)
{
    const bool waits_for_all = kind == (TLOG_BATCH_ALL | TLOG_BATCH_WAITS);
    *batch =
        (struct tlog_batch){.kind = kind,
                            .count = TLOG_LIKELY(count > 0) && TLOG_LIKELY(handles) ? count : 0,
                            .handles = handles,
                            .kept = room->kept,
                            .statuses = room->statuses};
    for (int index = 0; !(kind & TLOG_BATCH_WAITS) && call->tag == 0 && index < batch->count;
         index++)
        call->tag = (int32_t)tlog_id_of_handle(&handles[index]);
    tlog_enter(call);

    if (TLOG_UNLIKELY(batch->count > TLOG_BATCH_ON_STACK))
        tlog_batch_allocate(batch);
    if (*statuses == (kind & TLOG_BATCH_ANY ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE))
        *statuses = batch->count > 0 ? batch->statuses : *statuses;
    /* Otherwise GCC takes MPI_STATUSES_IGNORE for an array that is too small, and warns. */
    __asm__("" : "+r"(*statuses));
    batch->statuses = *statuses;
    batch->is_claimed = waits_for_all || !tlog_requests_are_own(call->thread);
    if (!batch->is_claimed && batch->count > 0)
        memcpy(batch->kept, handles, (size_t)batch->count * sizeof(MPI_Request));
    if (waits_for_all && call->lookup.is_fast && TLOG_LIKELY(!tlog_is_thread_multiple))
        batch->row = tlog_claim_row(&call->thread->recorder.ring, handles, batch->count);
    if (waits_for_all ? TLOG_UNLIKELY(batch->row < batch->count)
                      : kind & TLOG_BATCH_WAITS || TLOG_UNLIKELY(batch->is_claimed))
        tlog_batch_begin(call->thread, TLOG_BATCH_COPY(batch), call->recorded, call->entered);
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
                                  struct tlog_batch_room *room, const int *flag, const int *done,
                                  const int *indices)
{
    bool failed = TLOG_LIKELY(error == MPI_SUCCESS) && (flag ? !*flag : done && *done == 0);
    int ended = TLOG_LIKELY(error == MPI_SUCCESS) ? tlog_complete_row(call->thread, batch) : 0;
    if (flag || indices ? !failed || TLOG_UNLIKELY(batch->is_claimed)
                        : TLOG_UNLIKELY(ended < batch->count))
        tlog_batch_end(call->thread, TLOG_BATCH_COPY(batch), call->recorded, error, ended,
                       tlog_count_results(batch, error, flag, done, indices), indices);
    if (TLOG_UNLIKELY(batch->kept != room->kept))
        free(batch->kept);
    /* Last, so that none of this counts as the program's computing. */
    tlog_stop_clock(call);
    if (failed)
        tlog_leave_failed_poll(call);
    else
        tlog_leave_bare(call);
}

#endif

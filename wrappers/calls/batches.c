#include "wrappers/calls/batches.h"

#include "wrappers/calls/id_runs.h"

/* A loop of MPI_Waitany would otherwise write the square of its requests. */
enum { MAX_ALTERNATIVES = 24 };

void tlog_batch_allocate(struct tlog_batch *batch)
{
    size_t count = (size_t)batch->count, statuses = batch->kind & TLOG_BATCH_ANY ? 1 : count;
    struct tlog_request **room = malloc(count * sizeof(void *) + statuses * sizeof(MPI_Status));
    if (!room) {
        batch->count = 0;
        return;
    }
    batch->claimed = room;
    batch->statuses = (MPI_Status *)(room + count);
}

/* Inline, so that each use gets a loop without the questions that it need not ask. */
TLOG_INLINE void go_through(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool claims,
                            bool awaits_all, int awaited)
{
    const MPI_Request *handles = batch->handles;
    if (!handles)
        return;
    struct tlog_request **claimed = batch->claimed;
    struct tlog_id_run run = {.kind = TLOG_RECORD_AWAITS};
    for (int index = 0, count = batch->count; index < count && (claims || awaited > 0); index++) {
        uint32_t id = 0;
        if (claims)
            id = tlog_active_id(claimed[index] = tlog_claim_handle(&handles[index]));
        else
            id = tlog_id_of_handle(&handles[index]);
        if (TLOG_LIKELY(id != 0) && (awaits_all || awaited-- > 0))
            tlog_id_run_add(&thread->recorder.ring, &run, id, 0);
    }
    tlog_id_run_end(&thread->recorder.ring, &run);
}

void tlog_batch_begin_all(struct tlog_mpi_thread *thread, struct tlog_batch *batch)
{
    go_through(thread, batch, true, true, 0);
    tlog_ring_prepare(&thread->recorder.ring);
}

void tlog_batch_begin(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                      uint64_t entered)
{
    bool waits = recorded && batch->kind & TLOG_BATCH_WAITS;
    go_through(thread, batch, batch->is_claimed, waits && batch->kind & TLOG_BATCH_ALL,
               waits ? MAX_ALTERNATIVES : 0);
    if (waits && TLOG_UNLIKELY(batch->count > TLOG_MANY_REQUESTS))
        tlog_ring_own_work_since(&thread->recorder.ring, TLOG_OWN_REQUESTS, entered);
    /* A flush just now belongs inside this call. */
    if (waits)
        tlog_ring_prepare(&thread->recorder.ring);
}

/* Gives the caller the entry of a request, once. */
TLOG_INLINE struct tlog_request *take(struct tlog_batch *batch, bool is_claimed, int index)
{
    if (is_claimed) {
        struct tlog_request *request = batch->claimed[index];
        batch->claimed[index] = NULL;
        return request;
    }
    MPI_Request handle = batch->before[index];
    batch->before[index] = MPI_REQUEST_NULL;
    return handle == MPI_REQUEST_NULL
               ? NULL
               : tlog_request_find(TLOG_REQUEST_KEY(handle), &batch->handles[index], true);
}

/* Those that have no result: a claim must end, and a call that fails may still free a request. */
static void settle_rest(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                        int error)
{
    /* Backwards, so that those which share a handle keep their order. */
    for (int index = batch->count - 1; index >= 0; index--) {
        bool freed = batch->handles[index] == MPI_REQUEST_NULL;
        struct tlog_request *request =
            freed || batch->is_claimed ? take(batch, batch->is_claimed, index) : NULL;
        if (!request)
            continue;
        if (freed)
            tlog_end_request(thread, request, recorded, error, NULL);
        tlog_settle_request(thread, request, freed);
    }
}

TLOG_INLINE void end_results(struct tlog_mpi_thread *thread, struct tlog_batch *batch,
                             bool is_claimed, bool recorded, int error, int results,
                             const int *indices)
{
    struct tlog_ring *ring = &thread->recorder.ring;
    struct tlog_id_run run = {.kind = TLOG_RECORD_COMPLETED};
    const MPI_Request *handles = batch->handles;
    const MPI_Status *status = batch->statuses;
    for (int result = 0; result < results; result++, status++) {
        int index = indices ? indices[result] : result;
        int own_error = error;
        if (TLOG_UNLIKELY(error != MPI_SUCCESS) && !(batch->kind & TLOG_BATCH_ANY))
            own_error = status->MPI_ERROR;
        if ((indices && (index < 0 || index >= batch->count)) || own_error == MPI_ERR_PENDING)
            continue;
        struct tlog_request *request = take(batch, is_claimed, index);
        if (TLOG_UNLIKELY(!request))
            continue;
        if (own_error == MPI_SUCCESS && recorded && TLOG_LIKELY(tlog_active_id(request) != 0) &&
            TLOG_LIKELY(tlog_ended_as_started(thread, request, status))) {
            tlog_id_run_add(ring, &run, request->id, 0);
            tlog_request_deactivate(request);
        } else {
            tlog_id_run_end(ring, &run);
            tlog_end_request(thread, request, recorded, own_error, status);
        }
        tlog_settle_request(thread, request, handles[index] == MPI_REQUEST_NULL);
    }
    tlog_id_run_end(ring, &run);
}

void tlog_batch_end_all(struct tlog_mpi_thread *thread, struct tlog_batch *batch)
{
    end_results(thread, batch, true, true, MPI_SUCCESS, batch->count, NULL);
}

void tlog_batch_end(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                    int error, int results, const int *indices)
{
    uint64_t since = TLOG_UNLIKELY(results > TLOG_MANY_REQUESTS) && recorded ? tlog_now() : 0;
    end_results(thread, batch, batch->is_claimed, recorded, error, results, indices);
    if (TLOG_UNLIKELY(error != MPI_SUCCESS) ||
        (batch->is_claimed && (indices || results < batch->count)))
        settle_rest(thread, batch, recorded, error);
    if (TLOG_UNLIKELY(since))
        tlog_ring_own_work_since(&thread->recorder.ring, TLOG_OWN_REQUESTS, since);
}

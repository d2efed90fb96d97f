#include "wrappers/calls/batches.h"

/* Otherwise a loop of MPI_Waitany over n requests would write n * n ids. */
enum { MAX_ALTERNATIVES = 24 };

/* The next handle that is not null. A loop of MPI_Waitany leaves thousands that are. */
static int skip_nulls(const MPI_Request *handles, int index, int count)
{
    enum { STRIDE = 64 };
    static const MPI_Request nulls[STRIDE] = {[0 ... STRIDE - 1] = MPI_REQUEST_NULL};
    if (count - index > STRIDE && handles[index] == MPI_REQUEST_NULL)
        while (count - index > STRIDE && memcmp(&handles[index], nulls, sizeof nulls) == 0)
            index += STRIDE;
    while (index < count && handles[index] == MPI_REQUEST_NULL)
        index++;
    return index;
}

static void await_some(struct tlog_ring *ring, const struct tlog_batch *batch)
{
    struct tlog_id_run run = {.kind = TLOG_RECORD_AWAITS};
    for (int index = 0, awaited = 0; awaited < MAX_ALTERNATIVES; index++) {
        index = skip_nulls(batch->handles, index, batch->count);
        if (index == batch->count)
            break;
        uint32_t id = tlog_id_of_handle(&batch->handles[index]);
        if (id != 0) {
            tlog_id_run_add(ring, &run, id, 0);
            awaited++;
        }
    }
    tlog_id_run_end(ring, &run);
}

static void claim(struct tlog_ring *ring, const struct tlog_batch *batch, int most_awaited)
{
    struct tlog_request **claimed = batch->kept;
    struct tlog_id_run run = {.kind = TLOG_RECORD_AWAITS};
    for (int index = batch->row, count = batch->count; index < count; index++) {
        uint32_t id = tlog_active_id(claimed[index] = tlog_claim_handle(&batch->handles[index]));
        if (TLOG_LIKELY(id != 0) && most_awaited-- > 0)
            tlog_id_run_add(ring, &run, id, 0);
    }
    tlog_id_run_end(ring, &run);
}

void tlog_batch_begin(struct tlog_mpi_thread *thread, const struct tlog_batch *batch, bool recorded,
                      uint64_t entered)
{
    struct tlog_ring *ring = &thread->recorder.ring;
    bool waits = recorded && batch->kind & TLOG_BATCH_WAITS;
    if (batch->is_claimed)
        claim(ring, batch,
              !waits                         ? 0
              : batch->kind & TLOG_BATCH_ALL ? batch->count
                                             : MAX_ALTERNATIVES);
    else if (waits)
        await_some(ring, batch);
    if (waits && TLOG_UNLIKELY(batch->count > TLOG_MANY_REQUESTS))
        tlog_ring_own_work_since(ring, TLOG_OWN_REQUESTS, entered);
    /* A flush just now belongs inside this call. */
    if (waits)
        tlog_ring_prepare(ring);
}

/* Gives the caller the entry of a request, once. */
TLOG_INLINE struct tlog_request *take(const struct tlog_batch *batch, bool is_claimed, int index)
{
    if (is_claimed) {
        struct tlog_request **claimed = batch->kept, *request = claimed[index];
        claimed[index] = NULL;
        return request;
    }
    MPI_Request *before = batch->kept, handle = before[index];
    before[index] = MPI_REQUEST_NULL;
    return handle == MPI_REQUEST_NULL
               ? NULL
               : tlog_request_find(TLOG_REQUEST_KEY(handle), &batch->handles[index], true);
}

/* Handles the requests without a status: their claims must end, and a call that fails may still
 * free one. */
static void settle_rest(struct tlog_mpi_thread *thread, const struct tlog_batch *batch,
                        bool recorded, int error)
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

/* Inline, so that the compiler drops the tests that each caller does not need. */
TLOG_INLINE void end_results(struct tlog_mpi_thread *thread, const struct tlog_batch *batch,
                             bool is_claimed, bool recorded, int error, int first, int results,
                             const int *indices)
{
    struct tlog_ring *ring = &thread->recorder.ring;
    struct tlog_id_run run = {.kind = TLOG_RECORD_COMPLETED};
    const MPI_Request *handles = batch->handles;
    for (int result = first; result < results; result++) {
        const MPI_Status *status = &batch->statuses[result];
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

void tlog_batch_end(struct tlog_mpi_thread *thread, const struct tlog_batch *batch, bool recorded,
                    int error, int first, int results, const int *indices)
{
    uint64_t since = TLOG_UNLIKELY(results > TLOG_MANY_REQUESTS) && recorded ? tlog_now() : 0;
    for (int index = first; index < batch->row; index++)
        ((struct tlog_request **)batch->kept)[index] = tlog_variable_entry(&batch->handles[index]);
    if (batch->is_claimed && recorded && error == MPI_SUCCESS && !indices)
        end_results(thread, batch, true, true, MPI_SUCCESS, first, results, NULL);
    else
        end_results(thread, batch, batch->is_claimed, recorded, error, first, results, indices);
    if (TLOG_UNLIKELY(error != MPI_SUCCESS) ||
        (batch->is_claimed && (indices || results < batch->count)))
        settle_rest(thread, batch, recorded, error);
    if (TLOG_UNLIKELY(since))
        tlog_ring_own_work_since(&thread->recorder.ring, TLOG_OWN_REQUESTS, since);
}

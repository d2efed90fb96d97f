#include "wrappers/calls/batches.h"

#include "wrappers/calls/completions.h"

#include <stdlib.h>

/* A loop of MPI_Waitany would otherwise write the square of its requests. */
enum { QUICK_TO_CLAIM = 8, MAX_ALTERNATIVES = 24 };

static bool make_room(struct tlog_batch *batch, size_t count)
{
    batch->claimed = batch->few_claimed;
    batch->statuses = batch->few_statuses;
    if (count <= TLOG_BATCH_ON_STACK)
        return true;
    batch->allocated = malloc(count * (sizeof(void *) + sizeof(MPI_Status)));
    if (!batch->allocated)
        return false;
    batch->claimed = batch->allocated;
    batch->statuses = (MPI_Status *)(batch->claimed + count);
    return true;
}

static void write_awaited(struct tlog_ring *ring, const struct tlog_batch *batch)
{
    struct tlog_awaits record = {.kind = TLOG_RECORD_AWAITS};
    int written = 0;
    for (int index = 0; index < batch->count; index++) {
        uint32_t id = tlog_active_id(batch->claimed[index]);
        if (id == 0)
            continue;
        record.requests[written++ % 3] = id;
        if (written % 3 == 0) {
            tlog_ring_put_other(ring, &record);
            record = (struct tlog_awaits){.kind = TLOG_RECORD_AWAITS};
        }
        if (written == MAX_ALTERNATIVES && !(batch->kind & TLOG_BATCH_ALL))
            break;
    }
    if (written % 3 != 0)
        tlog_ring_put_other(ring, &record);
    /* A flush just now belongs inside this call. */
    tlog_ring_prepare(ring);
}

void tlog_enter_batch(struct tlog_call *call, struct tlog_batch *batch, int kind, int count,
                      const MPI_Request *handles, MPI_Status **statuses)
{
    batch->kind = kind;
    batch->handles = handles;
    batch->allocated = NULL;
    batch->count = count > 0 && handles && make_room(batch, (size_t)count) ? count : 0;
    if (batch->count > 0 &&
        *statuses == (kind & TLOG_BATCH_ANY ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE))
        *statuses = batch->statuses;
    batch->statuses = *statuses;
    for (int index = 0; index < batch->count; index++) {
        batch->claimed[index] = tlog_claim_handle(&handles[index]);
        if (call->tag == 0 && !(kind & TLOG_BATCH_WAITS))
            call->tag = (int32_t)tlog_active_id(batch->claimed[index]);
    }
    if (batch->count > QUICK_TO_CLAIM)
        tlog_ring_unprepare(&call->thread->recorder.ring);
    tlog_enter(call);
    if (call->recorded && (kind & TLOG_BATCH_WAITS))
        write_awaited(&call->thread->recorder.ring, batch);
}

static bool has_errors_in_statuses(int error)
{
    int error_class = MPI_SUCCESS;
    return error != MPI_SUCCESS && PMPI_Error_class(error, &error_class) == MPI_SUCCESS &&
           error_class == MPI_ERR_IN_STATUS;
}

/* How many statuses the call has filled. */
static int count_results(const struct tlog_batch *batch, int error, const int *flag,
                         const int *done)
{
    if (batch->count == 0)
        return 0;
    if (batch->kind & TLOG_BATCH_ANY)
        return tlog_took_place(error) && (!flag || *flag);
    if (error != MPI_SUCCESS && !has_errors_in_statuses(error))
        return 0;
    if (batch->kind & TLOG_BATCH_SOME)
        return *done == MPI_UNDEFINED ? 0 : *done;
    return error != MPI_SUCCESS || !flag || *flag ? batch->count : 0;
}

void tlog_leave_batch(struct tlog_call *call, int error, struct tlog_batch *batch, const int *flag,
                      const int *done, const int *indices)
{
    tlog_stop_clock(call);
    int results = count_results(batch, error, flag, done);
    for (int result = 0; result < results; result++) {
        int index = indices ? indices[result] : result;
        const MPI_Status *status = &batch->statuses[result];
        int own_error =
            error == MPI_SUCCESS || (batch->kind & TLOG_BATCH_ANY) ? error : status->MPI_ERROR;
        if (index >= 0 && index < batch->count && batch->claimed[index] &&
            own_error != MPI_ERR_PENDING)
            tlog_end_request(call->thread, batch->claimed[index], call->recorded, own_error,
                             status);
    }
    /* Backwards, so that those which share a handle keep their order. */
    for (int index = batch->count - 1; index >= 0; index--) {
        struct tlog_request *request = batch->claimed[index];
        if (!request)
            continue;
        bool freed = batch->handles[index] == MPI_REQUEST_NULL;
        if (freed && request->active)
            tlog_end_request(call->thread, request, call->recorded, error, NULL);
        tlog_settle_request(call->thread, request, freed);
    }
    if (batch->allocated)
        free(batch->allocated);
    if (error == MPI_SUCCESS && (flag ? !*flag : done && *done == 0))
        tlog_leave_failed_poll(call);
    else
        tlog_leave_bare(call);
}

#include "wrappers/calls/batches.h"

/* A loop of MPI_Waitany would otherwise write the square of its requests. */
enum { MAX_ALTERNATIVES = 24 };
/* Going through more requests than this takes long enough to be shown as the tracer's time. */
enum { MANY = 256 };

/* Requests with ids in a row, which share one record. */
struct id_run {
    uint32_t first;
    uint32_t count;
};

TLOG_INLINE void end_run(struct tlog_ring *ring, enum tlog_record_kind kind, struct id_run *run)
{
    if (run->count > 0)
        tlog_ring_put(ring, (struct tlog_record){.kind = kind,
                                                 .slot = (uint16_t)(run->count - 1),
                                                 .arg = run->first});
    run->count = 0;
}

TLOG_INLINE void add_to_run(struct tlog_ring *ring, enum tlog_record_kind kind, struct id_run *run,
                            uint32_t id)
{
    if (id != run->first + run->count || TLOG_UNLIKELY(run->count == TLOG_RECENT_REQUESTS))
        end_run(ring, kind, run);
    if (run->count++ == 0)
        run->first = id;
}

static void write_own_work(struct tlog_ring *ring, uint64_t since)
{
    /* A flush meanwhile gets a record of its own, first. */
    tlog_ring_prepare(ring);
    uint64_t now = tlog_now();
    since = since > ring->flush_end ? since : ring->flush_end;
    tlog_ring_own_work(ring, TLOG_OWN_REQUESTS, now > since ? now - since : 0, now);
}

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

void tlog_batch_begin(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                      uint64_t entered)
{
    const int count = batch->count;
    const MPI_Request *handles = batch->handles;
    struct tlog_request **claimed = batch->is_claimed ? batch->claimed : NULL;
    for (int index = 0; claimed && index < count; index++)
        claimed[index] = tlog_claim_handle(&handles[index]);
    if (!recorded || !(batch->kind & TLOG_BATCH_WAITS))
        return;

    struct tlog_ring *ring = &thread->recorder.ring;
    struct id_run run = {0};
    int wanted = batch->kind & TLOG_BATCH_ALL ? count : MAX_ALTERNATIVES;
    for (int index = 0; index < count && wanted > 0; index++) {
        uint32_t id = claimed ? tlog_active_id(claimed[index]) : tlog_id_of_handle(&handles[index]);
        if (id == 0)
            continue;
        add_to_run(ring, TLOG_RECORD_AWAITS, &run, id);
        wanted--;
    }
    end_run(ring, TLOG_RECORD_AWAITS, &run);
    if (count > MANY)
        write_own_work(ring, entered);
    /* A flush just now belongs inside this call. */
    tlog_ring_prepare(ring);
}

bool tlog_has_errors_in_statuses(int error)
{
    int error_class = MPI_SUCCESS;
    return PMPI_Error_class(error, &error_class) == MPI_SUCCESS && error_class == MPI_ERR_IN_STATUS;
}

/* Gives the caller the entry of a request, once. */
TLOG_INLINE struct tlog_request *take(struct tlog_batch *batch, int index)
{
    if (batch->is_claimed) {
        struct tlog_request *request = batch->claimed[index];
        batch->claimed[index] = NULL;
        return request;
    }
    MPI_Request handle = batch->before[index];
    batch->before[index] = MPI_REQUEST_NULL;
    return handle == MPI_REQUEST_NULL
               ? NULL
               : tlog_request_claim(TLOG_REQUEST_KEY(handle), &batch->handles[index]);
}

/* Those that have no result: a claim must end, and a call that fails may still free a request. */
static void settle_rest(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                        int error)
{
    /* Backwards, so that those which share a handle keep their order. */
    for (int index = batch->count - 1; index >= 0; index--) {
        bool freed = batch->handles[index] == MPI_REQUEST_NULL;
        struct tlog_request *request = freed || batch->is_claimed ? take(batch, index) : NULL;
        if (!request)
            continue;
        if (freed)
            tlog_end_request(thread, request, recorded, error, NULL);
        tlog_settle_request(thread, request, freed);
    }
}

void tlog_batch_end(struct tlog_mpi_thread *thread, struct tlog_batch *batch, bool recorded,
                    int error, int results, const int *indices)
{
    struct tlog_ring *ring = &thread->recorder.ring;
    uint64_t since = TLOG_UNLIKELY(results > MANY) && recorded ? tlog_now() : 0;
    struct id_run run = {0};
    for (int result = 0; result < results; result++) {
        int index = indices ? indices[result] : result;
        const MPI_Status *status = &batch->statuses[result];
        int own_error = error;
        if (TLOG_UNLIKELY(error != MPI_SUCCESS) && !(batch->kind & TLOG_BATCH_ANY))
            own_error = status->MPI_ERROR;
        if (TLOG_UNLIKELY(index < 0 || index >= batch->count || own_error == MPI_ERR_PENDING))
            continue;
        struct tlog_request *request = take(batch, index);
        if (!request)
            continue;
        if (TLOG_LIKELY(own_error == MPI_SUCCESS && recorded && tlog_active_id(request) != 0 &&
                        tlog_ended_as_started(thread, request, status))) {
            request->active = false;
            add_to_run(ring, TLOG_RECORD_COMPLETED, &run, request->id);
        } else {
            end_run(ring, TLOG_RECORD_COMPLETED, &run);
            tlog_end_request(thread, request, recorded, own_error, status);
        }
        tlog_settle_request(thread, request, batch->handles[index] == MPI_REQUEST_NULL);
    }
    end_run(ring, TLOG_RECORD_COMPLETED, &run);
    if (TLOG_UNLIKELY(error != MPI_SUCCESS) || (batch->is_claimed && results < batch->count))
        settle_rest(thread, batch, recorded, error);
    if (TLOG_UNLIKELY(since))
        write_own_work(ring, since);
}

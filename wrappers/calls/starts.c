#include "wrappers/calls/starts.h"

#include "wrappers/calls/messages.h"

static void write_start(struct tlog_thread *recorder, const struct tlog_request *request)
{
    if (request->shape.operation != TLOG_OP_SENDRECV) {
        tlog_write_action(recorder, TLOG_ACTION_STARTED, &request->shape, request->id,
                          request->tag);
        return;
    }
    struct tlog_shape send = tlog_half(&request->shape, TLOG_OP_SEND);
    struct tlog_shape receive = tlog_half(&request->shape, TLOG_OP_RECEIVE);
    tlog_write_action(recorder, TLOG_ACTION_STARTED, &send, request->id, request->tag);
    tlog_write_action(recorder, TLOG_ACTION_STARTED, &receive, request->id + 1,
                      request->shape.detail);
}

/* Which message such a receive takes shows only at its end, so it cannot just be counted. */
static bool is_hard_to_count(const struct tlog_request *request)
{
    return request->shape.operation == TLOG_OP_SENDRECV || request->shape.source == TLOG_ANY ||
           request->tag == TLOG_ANY;
}

void tlog_start_request(struct tlog_mpi_thread *thread, struct tlog_request *request, bool recorded)
{
    struct tlog_thread *recorder = &thread->recorder;
    request->active = true;
    request->id = request->latest_id = 0;
    if (request->shape.operation == TLOG_OP_NONE)
        return;
    tlog_comm_define(recorder, request->comm);
    if (!recorded && !is_hard_to_count(request)) {
        tlog_skip(recorder, request->shape, request->tag, 1);
        return;
    }
    if (!recorded) {
        tlog_skips_write(recorder);
        tlog_ring_put_now(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_TIME});
    }
    tlog_request_activate(thread, request, request->shape.operation == TLOG_OP_SENDRECV ? 2 : 1);
    write_start(recorder, request);
}

void tlog_leave_persistent(struct tlog_call *call, int error, const MPI_Request *handle)
{
    tlog_leave_plain(call, error);
    if (error != MPI_SUCCESS)
        return;
    /* Ranks may start persistent collectives in different orders. */
    if (TLOG_OP_IS_COLLECTIVE(call->shape.operation))
        call->shape.detail = (int32_t)++call->comm->persistent_inits;
    struct tlog_request *request = tlog_request_for(call, TLOG_REQUEST_KEY(*handle), handle);
    if (request)
        tlog_request_insert(request);
}

void tlog_leave_partitioned(struct tlog_call *call, int error, const MPI_Request *handle)
{
    if (error == MPI_SUCCESS && call->comm) {
        const int32_t envelope[] = {call->shape.peer, call->shape.source, call->tag};
        uint64_t key = tlog_hash_bytes(call->comm->definition.id, envelope, sizeof envelope);
        call->shape.detail = (int32_t)tlog_occurrence(key);
    }
    tlog_leave_persistent(call, error, handle);
}

void tlog_restart_requests(struct tlog_mpi_thread *thread, bool recorded, const MPI_Request *handle,
                           const MPI_Request *end)
{
    struct tlog_ring *ring = &thread->recorder.ring;
    struct tlog_id_run run = {.kind = TLOG_RECORD_RESTARTED};
    for (; handle < end; handle++) {
        /* No other thread may use a request that this one starts. */
        struct tlog_request *request = tlog_request_find(TLOG_REQUEST_KEY(*handle), handle, false);
        if (!request)
            continue;
        uint32_t earlier = request->latest_id;
        bool block_has_room = thread->next_request_id % TLOG_RECENT_REQUESTS != 0;
        if (TLOG_LIKELY(recorded && earlier && block_has_room &&
                        tlog_start_is_recent(thread, earlier))) {
            tlog_id_run_add(ring, &run, tlog_request_activate(thread, request, 1), earlier);
        } else {
            tlog_id_run_end(ring, &run);
            tlog_start_request(thread, request, recorded);
        }
        tlog_note_restart(&request->shape);
    }
    tlog_id_run_end(ring, &run);
}

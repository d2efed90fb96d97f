/* The records of point-to-point and collective operations. */
#include "libtrace/convert/location.h"

/* MPI_Isendrecv is two requests in OTF2. Its receive keeps the number. */
#define SEND_HALF (UINT64_C(1) << 32)

static uint8_t collective_code(uint8_t operation)
{
    static const uint8_t codes[TLOG_OP_CREATE + 1] = {
        [TLOG_OP_BARRIER] = OTF2_COLLECTIVE_OP_BARRIER,
        [TLOG_OP_BCAST] = OTF2_COLLECTIVE_OP_BCAST,
        [TLOG_OP_GATHER] = OTF2_COLLECTIVE_OP_GATHER,
        [TLOG_OP_GATHERV] = OTF2_COLLECTIVE_OP_GATHERV,
        [TLOG_OP_SCATTER] = OTF2_COLLECTIVE_OP_SCATTER,
        [TLOG_OP_SCATTERV] = OTF2_COLLECTIVE_OP_SCATTERV,
        [TLOG_OP_ALLGATHER] = OTF2_COLLECTIVE_OP_ALLGATHER,
        [TLOG_OP_ALLGATHERV] = OTF2_COLLECTIVE_OP_ALLGATHERV,
        [TLOG_OP_ALLTOALL] = OTF2_COLLECTIVE_OP_ALLTOALL,
        [TLOG_OP_ALLTOALLV] = OTF2_COLLECTIVE_OP_ALLTOALLV,
        [TLOG_OP_ALLTOALLW] = OTF2_COLLECTIVE_OP_ALLTOALLW,
        [TLOG_OP_ALLREDUCE] = OTF2_COLLECTIVE_OP_ALLREDUCE,
        [TLOG_OP_REDUCE] = OTF2_COLLECTIVE_OP_REDUCE,
        [TLOG_OP_REDUCE_SCATTER] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
        [TLOG_OP_REDUCE_SCATTER_BLOCK] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
        [TLOG_OP_SCAN] = OTF2_COLLECTIVE_OP_SCAN,
        [TLOG_OP_EXSCAN] = OTF2_COLLECTIVE_OP_EXSCAN,
        [TLOG_OP_NEIGHBOR_ALLGATHER] = OTF2_COLLECTIVE_OP_ALLGATHER,
        [TLOG_OP_NEIGHBOR_ALLGATHERV] = OTF2_COLLECTIVE_OP_ALLGATHERV,
        [TLOG_OP_NEIGHBOR_ALLTOALL] = OTF2_COLLECTIVE_OP_ALLTOALL,
        [TLOG_OP_NEIGHBOR_ALLTOALLV] = OTF2_COLLECTIVE_OP_ALLTOALLV,
        [TLOG_OP_NEIGHBOR_ALLTOALLW] = OTF2_COLLECTIVE_OP_ALLTOALLW,
        [TLOG_OP_CREATE] = OTF2_COLLECTIVE_OP_CREATE_HANDLE,
    };
    return codes[operation];
}

HOT bool is_collective(const struct operation *operation)
{
    return TLOG_OP_IS_COLLECTIVE(operation->kind);
}

HOT bool sends(const struct operation *operation)
{
    return (operation->kind == TLOG_OP_SEND || operation->kind == TLOG_OP_SENDRECV) &&
           operation->peer >= 0;
}

HOT bool receives(const struct operation *operation)
{
    return (operation->kind == TLOG_OP_RECEIVE || operation->kind == TLOG_OP_SENDRECV ||
            operation->kind == TLOG_OP_MATCHED_PROBE) &&
           operation->source != TLOG_NO_RANK;
}

HOT uint32_t root_of(const struct operation *operation)
{
    return operation->peer >= 0 ? (uint32_t)operation->peer : OTF2_UNDEFINED_UINT32;
}

static uint64_t send_request(const struct operation *operation, uint32_t request)
{
    return receives(operation) ? request | SEND_HALF : request;
}

/* Starts an event of a request. */
HOT void request_event_at(struct events *events, int64_t time, const struct operation *operation)
{
    event_at(events, time);
    if (operation->detail && (operation->kind <= TLOG_OP_RECEIVE || is_collective(operation)))
        event_attribute(events, ATTRIBUTE_CHANNEL, (uint32_t)operation->detail);
}

HOT struct collective collective_of(const struct operation *operation, uint32_t request)
{
    return (struct collective){
        .sent = operation->sent,
        .received = operation->received,
        .request = request,
        .comm = operation->comm->id,
        .root = root_of(operation),
        .operation = collective_code(operation->kind),
        .is_neighborhood = operation->kind >= TLOG_OP_NEIGHBOR_ALLGATHER &&
                           operation->kind <= TLOG_OP_NEIGHBOR_ALLTOALLW,
    };
}

HOT void write_collective(struct location *location, enum parameter step,
                          const struct operation *operation, uint32_t request)
{
    struct collective collective = collective_of(operation, request);
    if (collective.is_neighborhood)
        collective.neighbors = comms_neighbors(&location->process->comms, operation->comm);
    event_collective(&location->events, step, collective);
}

void add_envelope(struct location *location, const struct operation *operation, int32_t peer,
                  int32_t tag)
{
    event_attribute(&location->events, ATTRIBUTE_COMM, operation->comm->id);
    event_attribute(&location->events, ATTRIBUTE_PEER, (uint32_t)peer);
    event_attribute(&location->events, ATTRIBUTE_TAG, (uint32_t)tag);
}

void blocking_begin(struct location *location, const struct operation *operation, int32_t tag)
{
    struct events *events = &location->events;
    if (!operation->comm) {
        location->process->without_comm += operation->lost_comm;
    } else if (is_collective(operation)) {
        event_at(events, 0);
        write_collective(location, PARAMETER_COLLECTIVE_BEGIN, operation, 0);
    } else if (sends(operation)) {
        EVENT(events, 0, EVENT_SEND, (uint32_t)operation->peer, operation->comm->id, (uint32_t)tag,
              operation->sent);
    } else if (operation->comm->kind == TLOG_COMM_WINDOW) {
        one_sided_begin(location, operation);
    } else if (operation->comm->kind == TLOG_COMM_FILE) {
        file_begin(location, operation);
    }
}

void blocking_end(struct location *location, int64_t time, const struct operation *operation,
                  int32_t tag)
{
    struct events *events = &location->events;
    if (!operation->comm)
        return;
    if (is_collective(operation)) {
        event_at(events, time);
        write_collective(location, PARAMETER_COLLECTIVE_END, operation, 0);
    } else if (receives(operation)) {
        if (operation->source >= 0 && operation->kind != TLOG_OP_MATCHED_PROBE)
            EVENT(events, time, EVENT_RECV, (uint32_t)operation->source, operation->comm->id,
                  (uint32_t)tag, operation->received);
    } else if (operation->comm->kind == TLOG_COMM_WINDOW) {
        one_sided_end(location, time, operation);
    } else if (operation->comm->kind == TLOG_COMM_FILE) {
        file_end(location, time, operation);
    }
}

void request_start(struct location *location, int64_t time, const struct operation *operation,
                   uint32_t request, int32_t tag)
{
    struct events *events = &location->events;
    if (!operation->comm) {
        location->process->without_comm += operation->lost_comm;
    } else if (is_collective(operation)) {
        request_event_at(events, time, operation);
        write_collective(location, PARAMETER_COLLECTIVE_REQUEST, operation, request);
    } else if (operation->comm->kind == TLOG_COMM_WINDOW) {
        one_sided_start(location, time, operation, request);
    } else if (operation->comm->kind == TLOG_COMM_FILE) {
        file_start(location, time, operation, request);
    } else {
        if (sends(operation)) {
            request_event_at(events, time, operation);
            RECORD(events, EVENT_ISEND, (uint32_t)operation->peer, operation->comm->id,
                   (uint32_t)tag, operation->sent, send_request(operation, request));
        }
        if (receives(operation)) {
            request_event_at(events, time, operation);
            add_envelope(location, operation, operation->source,
                         operation->kind == TLOG_OP_SENDRECV ? operation->detail : tag);
            RECORD(events, EVENT_IRECV_REQUEST, request);
        }
    }
}

static void end_without_result(struct events *events, int64_t time, const struct action *action,
                               uint64_t request)
{
    request_event_at(events, time, &action->operation);
    if (action->kind != TLOG_ACTION_CANCELLED)
        event_attribute(events, ATTRIBUTE_RELEASED, 1);
    RECORD(events, EVENT_REQUEST_CANCELLED, request);
}

static void end_transfer(struct events *events, int64_t time, const struct action *action)
{
    const struct operation *operation = &action->operation;
    uint32_t request = (uint32_t)action->number;
    if (sends(operation) && action->kind == TLOG_ACTION_CANCELLED) {
        end_without_result(events, time, action, send_request(operation, request));
    } else if (sends(operation)) {
        request_event_at(events, time, operation);
        if (action->kind == TLOG_ACTION_RELEASED)
            event_attribute(events, ATTRIBUTE_RELEASED, 1);
        RECORD(events, EVENT_ISEND_COMPLETE, send_request(operation, request));
    }
    if (receives(operation) && action->kind == TLOG_ACTION_COMPLETED && operation->source >= 0) {
        request_event_at(events, time, operation);
        RECORD(events, EVENT_IRECV, (uint32_t)operation->source, operation->comm->id,
               (uint32_t)action->tag, operation->received, request);
    } else if (receives(operation)) {
        end_without_result(events, time, action, request);
    }
}

void request_end(struct location *location, int64_t time, const struct action *action)
{
    struct events *events = &location->events;
    const struct operation *operation = &action->operation;
    if (!operation->comm)
        return;
    if (is_collective(operation) && action->kind == TLOG_ACTION_COMPLETED) {
        request_event_at(events, time, operation);
        write_collective(location, PARAMETER_COLLECTIVE_COMPLETE, operation,
                         (uint32_t)action->number);
    } else if (is_collective(operation)) {
        end_without_result(events, time, action, (uint32_t)action->number);
    } else if (operation->comm->kind == TLOG_COMM_WINDOW) {
        one_sided_complete(location, time, action);
    } else if (operation->comm->kind == TLOG_COMM_FILE) {
        file_complete(location, time, action);
    } else {
        end_transfer(events, time, action);
    }
}

void write_skipped(struct location *location, int64_t time, const struct action *action)
{
    const struct operation *operation = &action->operation;
    enum parameter parameter = PARAMETER_SKIPPED_COLLECTIVES;
    int32_t peer = TLOG_ANY;
    if (operation->kind == TLOG_OP_SEND) {
        parameter = PARAMETER_SKIPPED_SENDS;
        peer = operation->peer;
    } else if (operation->kind == TLOG_OP_RECEIVE) {
        parameter = PARAMETER_SKIPPED_RECEIVES;
        peer = operation->source;
    }
    if (!operation->comm || peer == TLOG_NO_RANK)
        return;
    request_event_at(&location->events, time, operation);
    add_envelope(location, operation, peer, action->tag);
    RECORD(&location->events, EVENT_PARAMETER_INT, parameter, (uint64_t)action->number);
}

void add_unfinished_operation(struct location *location, const struct operation *operation,
                              int32_t tag)
{
    struct events *events = &location->events;
    if (!operation->comm)
        return;
    if (is_collective(operation)) {
        struct collective collective = collective_of(operation, 0);
        event_collective_attributes(events, &collective);
    } else if (operation->kind == TLOG_OP_FENCE || operation->kind == TLOG_OP_WINDOW_FREE) {
        event_attribute(events, ATTRIBUTE_OPERATION,
                        operation->kind == TLOG_OP_FENCE ? OTF2_COLLECTIVE_OP_BARRIER
                                                         : OTF2_COLLECTIVE_OP_DESTROY_HANDLE);
        event_attribute(events, ATTRIBUTE_COMM, operation->comm->id);
    } else if (receives(operation) ||
               (operation->kind == TLOG_OP_PROBE && operation->source != TLOG_NO_RANK)) {
        add_envelope(location, operation, operation->source,
                     operation->kind == TLOG_OP_SENDRECV ? operation->detail : tag);
    } else if (sends(operation)) {
        add_envelope(location, operation, operation->peer, tag);
    }
}

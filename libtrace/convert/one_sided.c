/* The records of one-sided operations. Transfers to a target share a matching id until the call
 * that completes them. */
#include "libtrace/convert/location.h"

#include <stdlib.h>

/* These ids lie above those of requests, which MPI_Rput and the like use as their matching ids. */
#define FIRST_TRANSFER (UINT64_C(1) << 32)
#define ALL_TARGETS OTF2_UNDEFINED_UINT32
enum { LOCK_ID = 0, FULL_SYNC = OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY };

static bool is_transfer(const struct operation *operation)
{
    return operation->kind >= TLOG_OP_PUT && operation->kind <= TLOG_OP_COMPARE_AND_SWAP &&
           operation->peer >= 0;
}

static uint32_t target_of(const struct operation *operation)
{
    return operation->peer >= 0 ? (uint32_t)operation->peer : ALL_TARGETS;
}

static uint8_t lock_type(const struct operation *operation)
{
    return operation->detail ? OTF2_LOCK_EXCLUSIVE : OTF2_LOCK_SHARED;
}

static void write_transfer(struct events *events, int64_t time, const struct operation *operation,
                           uint64_t id)
{
    uint32_t window = operation->comm->handle;
    uint32_t target = target_of(operation);
    uint8_t type = OTF2_RMA_ATOMIC_TYPE_ACCUMULATE;
    if (operation->kind == TLOG_OP_FETCH_AND_OP)
        type = OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE;
    else if (operation->kind == TLOG_OP_COMPARE_AND_SWAP)
        type = OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP;

    if (operation->kind == TLOG_OP_PUT)
        EVENT(events, time, EVENT_RMA_PUT, window, target, operation->sent, id);
    else if (operation->kind == TLOG_OP_GET)
        EVENT(events, time, EVENT_RMA_GET, window, target, operation->received, id);
    else
        EVENT(events, time, EVENT_RMA_ATOMIC, window, target, type, operation->sent,
              operation->received, id);
}

static uint64_t matching_id(struct process *process, struct comm *window, uint32_t target)
{
    if (!window->transfers)
        window->transfers = calloc(window->peers, sizeof *window->transfers);
    if (!window->transfers)
        return fail_for_memory(process->failure);
    if (!window->transfers[target]) {
        window->transfers[target] = FIRST_TRANSFER + process->transfers++;
        window->busy_targets++;
    }
    return window->transfers[target];
}

static void complete_transfers(struct events *events, int64_t time, struct comm *window,
                               uint32_t target)
{
    uint32_t first = target == ALL_TARGETS ? 0 : target;
    uint32_t end = target == ALL_TARGETS ? window->peers : target + 1;
    for (uint32_t at = first; at < end && window->busy_targets; at++) {
        if (!window->transfers[at])
            continue;
        EVENT(events, time, EVENT_RMA_COMPLETE_BLOCKING, window->handle, window->transfers[at]);
        window->transfers[at] = 0;
        window->busy_targets--;
    }
}

void one_sided_begin(struct location *location, const struct operation *operation)
{
    struct events *events = &location->events;
    struct comm *window = operation->comm;
    if (is_transfer(operation))
        write_transfer(events, 0, operation,
                       matching_id(location->process, window, target_of(operation)));
    else if (operation->kind == TLOG_OP_FENCE || operation->kind == TLOG_OP_WINDOW_FREE)
        EVENT(events, 0, EVENT_RMA_COLLECTIVE_BEGIN, 0);
    else if (operation->kind == TLOG_OP_LOCK)
        EVENT(events, 0, EVENT_RMA_REQUEST_LOCK, window->handle, target_of(operation), LOCK_ID,
              lock_type(operation));
}

void one_sided_end(struct location *location, int64_t time, const struct operation *operation)
{
    struct events *events = &location->events;
    struct comm *window = operation->comm;
    uint32_t target = target_of(operation);
    switch (operation->kind) {
    case TLOG_OP_FENCE:
        complete_transfers(events, time, window, ALL_TARGETS);
        EVENT(events, time, EVENT_RMA_COLLECTIVE_END, OTF2_COLLECTIVE_OP_BARRIER, FULL_SYNC,
              window->handle, OTF2_UNDEFINED_UINT32);
        break;
    case TLOG_OP_WINDOW_FREE:
        complete_transfers(events, time, window, ALL_TARGETS);
        free(window->transfers);
        window->transfers = NULL;
        EVENT(events, time, EVENT_WINDOW_DESTROY, window->handle);
        EVENT(events, time, EVENT_RMA_COLLECTIVE_END, OTF2_COLLECTIVE_OP_DESTROY_HANDLE,
              OTF2_RMA_SYNC_LEVEL_PROCESS, window->handle, OTF2_UNDEFINED_UINT32);
        break;
    case TLOG_OP_LOCK:
        EVENT(events, time, EVENT_RMA_ACQUIRE_LOCK, window->handle, target, LOCK_ID,
              lock_type(operation));
        break;
    case TLOG_OP_UNLOCK:
        complete_transfers(events, time, window, target);
        EVENT(events, time, EVENT_RMA_RELEASE_LOCK, window->handle, target, LOCK_ID);
        break;
    case TLOG_OP_FLUSH:
        complete_transfers(events, time, window, target);
        break;
    case TLOG_OP_EPOCH_END:
        complete_transfers(events, time, window, ALL_TARGETS);
        break;
    default:
        break;
    }
}

void one_sided_start(struct location *location, int64_t time, const struct operation *operation,
                     uint32_t request)
{
    if (is_transfer(operation))
        write_transfer(&location->events, time, operation, request);
}

void one_sided_complete(struct location *location, int64_t time, const struct action *action)
{
    struct events *events = &location->events;
    uint32_t window = action->operation.comm->handle;
    if (action->operation.kind == TLOG_OP_WINDOW_CREATED) {
        EVENT(events, time, EVENT_WINDOW_CREATE, window);
    } else if (is_transfer(&action->operation)) {
        event_at(events, time);
        if (action->kind != TLOG_ACTION_COMPLETED)
            event_attribute(events, ATTRIBUTE_RELEASED, 1);
        RECORD(events, EVENT_RMA_COMPLETE_NON_BLOCKING, window, (uint32_t)action->number);
    }
}

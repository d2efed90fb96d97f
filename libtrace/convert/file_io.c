/* The records of MPI-IO. */
#include "libtrace/convert/location.h"

/* These ids lie above those of requests. A thread has one blocking operation at a time. */
static uint64_t blocking_id(const struct location *location)
{
    return ((uint64_t)location->thread + 1) << 32;
}

static bool moves_data(const struct operation *operation)
{
    return operation->kind == TLOG_OP_FILE_READ || operation->kind == TLOG_OP_FILE_WRITE;
}

static uint64_t bytes_of(const struct operation *operation)
{
    return operation->kind == TLOG_OP_FILE_READ ? operation->received : operation->sent;
}

static void write_begin(struct events *events, int64_t time, const struct operation *operation,
                        uint32_t flags, uint64_t id)
{
    EVENT(events, time, EVENT_IO_BEGIN, operation->comm->handle,
          operation->kind == TLOG_OP_FILE_READ ? OTF2_IO_OPERATION_MODE_READ
                                               : OTF2_IO_OPERATION_MODE_WRITE,
          flags | (operation->detail ? OTF2_IO_OPERATION_FLAG_COLLECTIVE : 0), bytes_of(operation),
          id);
}

void file_begin(struct location *location, const struct operation *operation)
{
    if (moves_data(operation))
        write_begin(&location->events, 0, operation, OTF2_IO_OPERATION_FLAG_NONE,
                    blocking_id(location));
}

void file_end(struct location *location, int64_t time, const struct operation *operation)
{
    if (moves_data(operation))
        EVENT(&location->events, time, EVENT_IO_COMPLETE, operation->comm->handle,
              bytes_of(operation), blocking_id(location));
    else if (operation->kind == TLOG_OP_FILE_CLOSE)
        EVENT(&location->events, time, EVENT_IO_DESTROY_HANDLE, operation->comm->handle);
}

void file_start(struct location *location, int64_t time, const struct operation *operation,
                uint32_t request)
{
    if (!moves_data(operation))
        return;
    write_begin(&location->events, time, operation, OTF2_IO_OPERATION_FLAG_NON_BLOCKING, request);
    EVENT(&location->events, time, EVENT_IO_ISSUED, operation->comm->handle, request);
}

void file_complete(struct location *location, int64_t time, const struct action *action)
{
    struct events *events = &location->events;
    const struct operation *operation = &action->operation;
    uint32_t file = operation->comm->handle;
    uint32_t request = (uint32_t)action->number;
    if (operation->kind == TLOG_OP_FILE_OPENED) {
        EVENT(events, time, EVENT_IO_CREATE_HANDLE, file, OTF2_IO_ACCESS_MODE_READ_WRITE,
              OTF2_IO_CREATION_FLAG_NONE, OTF2_IO_STATUS_FLAG_NONE);
    } else if (moves_data(operation) && action->kind == TLOG_ACTION_COMPLETED) {
        EVENT(events, time, EVENT_IO_COMPLETE, file, bytes_of(operation), request);
    } else if (moves_data(operation)) {
        event_at(events, time);
        if (action->kind != TLOG_ACTION_CANCELLED)
            event_attribute(events, ATTRIBUTE_RELEASED, 1);
        RECORD(events, EVENT_IO_CANCELLED, file, request);
    }
}

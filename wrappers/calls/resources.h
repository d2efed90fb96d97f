/* Describes the calls on windows and files. */
#ifndef TLOG_CALLS_RESOURCES_H
#define TLOG_CALLS_RESOURCES_H

#include "wrappers/calls/call.h"
#include "wrappers/mpi_state/datatypes.h"

/* `target` is NULL for a call on the whole window. */
TLOG_INLINE void tlog_describe_epoch(struct tlog_call *call, enum tlog_operation operation,
                                     const int *target, bool exclusive, MPI_Win window)
{
    if ((target && *target < 0) ||
        !tlog_set_operation(call, operation,
                            tlog_find_resource(&call->lookup, TLOG_WINDOW_KEY(window))))
        return;
    call->shape.peer = target ? *target : TLOG_NO_RANK;
    call->shape.detail = exclusive;
}

TLOG_INLINE void tlog_describe_access(struct tlog_call *call, enum tlog_operation operation,
                                      MPI_Count count, MPI_Datatype type, MPI_Count result_count,
                                      MPI_Datatype result_type, int target, MPI_Win window)
{
    tlog_describe_epoch(call, operation, &target, false, window);
    if (!call->comm)
        return;
    call->shape.sent = tlog_bytes(&call->lookup, count, type);
    call->shape.received = tlog_bytes(&call->lookup, result_count, result_type);
}

TLOG_INLINE void tlog_describe_file_access(struct tlog_call *call, enum tlog_operation operation,
                                           MPI_Count count, MPI_Datatype type, bool collective,
                                           MPI_File file)
{
    if (!tlog_set_operation(call, operation,
                            tlog_find_resource(&call->lookup, TLOG_FILE_KEY(file))))
        return;
    uint64_t bytes = tlog_bytes(&call->lookup, count, type);
    *(operation == TLOG_OP_FILE_READ ? &call->shape.received : &call->shape.sent) = bytes;
    call->shape.detail = collective;
}

TLOG_INLINE void tlog_leave_file_access(struct tlog_call *call, int error, const MPI_Status *status)
{
    tlog_stop_clock(call);
    /* A read may meet the end of the file. */
    if (error == MPI_SUCCESS && call->shape.received > 0) {
        uint64_t bytes = tlog_status_bytes(status);
        if (bytes < call->shape.received)
            call->shape.received = bytes;
        tlog_leave_as(call, TLOG_OUTCOME_RESULT, &call->shape, 0);
    } else {
        tlog_leave_operation(call, error);
    }
}

#endif

/* Describes the calls on windows and files. */
#ifndef TLOG_CALLS_RESOURCES_H
#define TLOG_CALLS_RESOURCES_H

#include "wrappers/calls/call.h"

void tlog_describe_access(struct tlog_call *call, enum tlog_operation operation, MPI_Count count,
                          MPI_Datatype type, MPI_Count result_count, MPI_Datatype result_type,
                          int target, MPI_Win window);
/* `target` is NULL for a call on the whole window. */
void tlog_describe_epoch(struct tlog_call *call, enum tlog_operation operation, const int *target,
                         bool exclusive, MPI_Win window);

void tlog_describe_file_access(struct tlog_call *call, enum tlog_operation operation,
                               MPI_Count count, MPI_Datatype type, bool collective, MPI_File file);
void tlog_leave_file_access(struct tlog_call *call, int error, const MPI_Status *status);

#endif

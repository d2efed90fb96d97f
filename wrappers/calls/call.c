#include "wrappers/calls/call.h"

bool tlog_is_truncation(int error)
{
    int error_class = MPI_SUCCESS;
    return PMPI_Error_class(error, &error_class) == MPI_SUCCESS && error_class == MPI_ERR_TRUNCATE;
}

void tlog_write_action(struct tlog_thread *recorder, enum tlog_action_kind action,
                       const struct tlog_shape *shape, uint32_t request, int32_t tag)
{
    struct tlog_action record = {.kind = TLOG_RECORD_ACTION,
                                 .action = (uint8_t)action,
                                 .slot = tlog_shape_slot(recorder, shape),
                                 .request = request,
                                 .tag = tag};
    tlog_ring_put_other(&recorder->ring, &record);
}

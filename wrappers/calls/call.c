#include "wrappers/calls/call.h"

static bool has_class(int error, int wanted)
{
    int error_class = MPI_SUCCESS;
    return PMPI_Error_class(error, &error_class) == MPI_SUCCESS && error_class == wanted;
}

bool tlog_is_truncation(int error)
{
    return has_class(error, MPI_ERR_TRUNCATE);
}

bool tlog_is_size_mismatch(int error, uint8_t operation)
{
    return TLOG_OP_IS_COLLECTIVE(operation) && has_class(error, MPI_ERR_OTHER);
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

#include "wrappers/calls/call.h"

#include "libtrace/record/core_readings.h"

TLOG_COLD uint64_t tlog_settle_entry(struct tlog_thread *recorder, uint64_t entered)
{
    struct tlog_ring *ring = &recorder->ring;
    tlog_ring_settle(ring);
    if (recorder->left_fast_path) {
        tlog_ring_own_work_since(ring, TLOG_OWN_LOOKUP, entered);
        recorder->left_fast_path = false;
    }
    if (entered >= recorder->due)
        recorder->due = tlog_core_read(recorder, tlog_now(), false);
    return tlog_now();
}

TLOG_COLD void tlog_read_core_after_call(struct tlog_thread *recorder, uint64_t left)
{
    recorder->due = tlog_core_read(recorder, left, true);
}

static bool has_class(int error, int wanted)
{
    int error_class = MPI_SUCCESS;
    return PMPI_Error_class(error, &error_class) == MPI_SUCCESS && error_class == wanted;
}

bool tlog_is_truncation(int error)
{
    return has_class(error, MPI_ERR_TRUNCATE);
}

bool tlog_has_errors_in_statuses(int error)
{
    return has_class(error, MPI_ERR_IN_STATUS);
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

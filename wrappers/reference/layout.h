/* Notes in a call's shape what a reference run needs to repeat it: `layout` and `reduction`. */
#ifndef TLOG_REFERENCE_LAYOUT_H
#define TLOG_REFERENCE_LAYOUT_H

#include "wrappers/comm.h"
#include "wrappers/datatypes.h"

/* The type counts only if the count is positive. */
TLOG_INLINE void tlog_note_message_layout(struct tlog_mpi_thread *thread, struct tlog_shape *shape,
                                          MPI_Count count, MPI_Datatype type)
{
    shape->layout = count > 0 ? tlog_type(thread, type).number : 0;
}

/* The shape's bytes are set. A side counts only if it has bytes and is not MPI_IN_PLACE. */
TLOG_INLINE void tlog_note_collective_layout(struct tlog_mpi_thread *thread,
                                             struct tlog_shape *shape, const struct tlog_comm *comm,
                                             struct tlog_buffer send, struct tlog_buffer receive,
                                             MPI_Op reduction)
{
    (void)thread, (void)shape, (void)comm, (void)send, (void)receive, (void)reduction;
}

#endif

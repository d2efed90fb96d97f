/* The calls that make and free communicators, windows and files. Each member derives the same id
 * from the parent, the order of creation and the members, so no traffic is added. */
#ifndef TLOG_CALLS_CREATIONS_H
#define TLOG_CALLS_CREATIONS_H

#include "wrappers/calls/call.h"

void tlog_describe_creation(struct tlog_call *call, MPI_Comm parent);
void tlog_leave_derived(struct tlog_call *call, int error, const MPI_Comm *created);
/* `request` is NULL unless it is MPI_Comm_idup. */
void tlog_leave_dup(struct tlog_call *call, int error, const MPI_Comm *created,
                    const MPI_Request *request);
/* The tag and the label, which may be NULL, tell concurrent calls apart. */
void tlog_leave_parentless(struct tlog_call *call, int error, const MPI_Comm *created, int tag,
                           const char *label);
void tlog_leave_window_created(struct tlog_call *call, int error, const MPI_Win *window);
void tlog_leave_file_opened(struct tlog_call *call, int error, const char *name,
                            const MPI_File *file);

void tlog_describe_comm_free(struct tlog_call *call, const MPI_Comm *comm);
void tlog_describe_window_free(struct tlog_call *call, const MPI_Win *window);
void tlog_describe_file_close(struct tlog_call *call, const MPI_File *file);
void tlog_leave_freed(struct tlog_call *call, int error);

int tlog_comm_set_name(uint16_t function, tlog_return_word *return_word, MPI_Comm handle,
                       const char *name);

#endif

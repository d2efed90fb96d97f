#include "wrappers/calls/creations.h"

#include "wrappers/calls/starts.h"

#include <string.h>

void tlog_describe_creation(struct tlog_call *call, MPI_Comm parent)
{
    call->shape.operation = TLOG_OP_CREATE;
    if (tlog_set_operation(call, TLOG_OP_CREATE, tlog_find_comm(&call->lookup, parent)))
        call->comm->creations++;
}

static void add_child(const struct tlog_call *call, uint64_t key, struct tlog_comm *child)
{
    if (!child)
        return;
    uint64_t origin = tlog_hash(call->comm->definition.id, call->comm->creations);
    child->definition.id = tlog_hash(origin, child->members);
    tlog_comm_table_add(key, child);
}

static bool has_created(const struct tlog_call *call, int error)
{
    return error == MPI_SUCCESS && call->comm;
}

void tlog_leave_derived(struct tlog_call *call, int error, const MPI_Comm *created)
{
    if (has_created(call, error) && *created != MPI_COMM_NULL)
        add_child(call, TLOG_COMM_KEY(*created), tlog_comm_query(*created));
    tlog_leave_blocking(call, error);
}

void tlog_leave_dup(struct tlog_call *call, int error, const MPI_Comm *created,
                    const MPI_Request *request)
{
    /* A copy, since the result of MPI_Comm_idup must not be asked anything yet. */
    if (has_created(call, error))
        add_child(call, TLOG_COMM_KEY(*created), tlog_comm_copy(call->comm));
    if (!call->comm)
        call->shape.operation = TLOG_OP_NONE;
    if (request)
        tlog_leave_started(call, error, request);
    else
        tlog_leave_blocking(call, error);
}

void tlog_leave_parentless(struct tlog_call *call, int error, const MPI_Comm *created, int tag,
                           const char *label)
{
    struct tlog_comm *comm =
        error == MPI_SUCCESS && *created != MPI_COMM_NULL ? tlog_comm_query(*created) : NULL;
    if (comm) {
        uint64_t origin = tlog_hash(comm->members, (uint32_t)tag);
        origin = tlog_hash_bytes(origin, label, label ? strlen(label) : 0);
        comm->definition.id = tlog_hash(origin, tlog_occurrence(origin));
        tlog_comm_table_add(TLOG_COMM_KEY(*created), comm);
        tlog_set_operation(call, TLOG_OP_CREATE, tlog_find_comm(&call->lookup, *created));
    }
    tlog_stop_clock(call);
    if (!comm)
        tlog_leave_bare(call);
    else if (call->recorded)
        tlog_leave_as(call, TLOG_OUTCOME_RESULT, &call->shape, 0);
    else
        tlog_leave_operation(call, error);
}

static void add_resource(const struct tlog_call *call, uint64_t key, enum tlog_comm_kind kind,
                         const char *name)
{
    struct tlog_comm *comm = tlog_comm_copy(call->comm);
    if (!comm)
        return;
    if (comm->definition.kind != TLOG_COMM_EXTERNAL)
        comm->definition.kind = kind;
    comm->name = strndup(name, TLOG_MAX_NAME);
    add_child(call, key, comm);
    if (!call->recorded || !tlog_comm_table_find(call->thread, key))
        return;
    struct tlog_shape shape = tlog_plain_shape(call->shape.function);
    shape.comm = comm->definition.index;
    shape.operation = kind == TLOG_COMM_FILE ? TLOG_OP_FILE_OPENED : TLOG_OP_WINDOW_CREATED;
    tlog_write_action(&call->thread->recorder, TLOG_ACTION_COMPLETED, &shape, 0, 0);
}

void tlog_leave_window_created(struct tlog_call *call, int error, const MPI_Win *window)
{
    if (has_created(call, error))
        add_resource(call, TLOG_WINDOW_KEY(*window), TLOG_COMM_WINDOW, "");
    tlog_leave_blocking(call, error);
}

void tlog_leave_file_opened(struct tlog_call *call, int error, const char *name,
                            const MPI_File *file)
{
    if (has_created(call, error))
        add_resource(call, TLOG_FILE_KEY(*file), TLOG_COMM_FILE, name);
    tlog_leave_blocking(call, error);
}

/* The object stays in the table during the call, whose delete callbacks may still use it. */
static void describe_free(struct tlog_call *call, enum tlog_operation operation, uint64_t key)
{
    if (tlog_set_operation(call, operation, tlog_comm_table_find(call->thread, key)))
        tlog_comm_retain(call->comm);
}

void tlog_describe_comm_free(struct tlog_call *call, const MPI_Comm *comm)
{
    if (comm)
        describe_free(call, TLOG_OP_NONE, TLOG_COMM_KEY(*comm));
}

void tlog_describe_window_free(struct tlog_call *call, const MPI_Win *window)
{
    if (window)
        describe_free(call, TLOG_OP_WINDOW_FREE, TLOG_WINDOW_KEY(*window));
}

void tlog_describe_file_close(struct tlog_call *call, const MPI_File *file)
{
    if (file)
        describe_free(call, TLOG_OP_FILE_CLOSE, TLOG_FILE_KEY(*file));
}

void tlog_leave_freed(struct tlog_call *call, int error)
{
    tlog_leave_blocking(call, error);
    if (!call->comm)
        return;
    if (error == MPI_SUCCESS)
        tlog_comm_table_remove(call->comm);
    tlog_comm_release(call->comm);
}

int tlog_comm_set_name(uint16_t function, tlog_return_word *return_word, MPI_Comm handle,
                       const char *name)
{
    (void)function, (void)return_word;
    int error = PMPI_Comm_set_name(handle, name);
    struct tlog_thread *recorder = error == MPI_SUCCESS ? tlog_thread_current() : NULL;
    struct tlog_comm *comm =
        recorder ? tlog_find_comm(TLOG_LOOKUP(tlog_mpi_thread(recorder)), handle) : NULL;
    char kept[sizeof(uint32_t) + MPI_MAX_OBJECT_NAME + 1] = "";
    if (comm) {
        memcpy(kept, &comm->definition.index, sizeof(uint32_t));
        size_t length = strnlen(name, MPI_MAX_OBJECT_NAME);
        memcpy(kept + sizeof(uint32_t), name, length);
        tlog_ring_define(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_COMM_NAME}, kept,
                         sizeof(uint32_t) + length + 1, NULL, 0);
    }
    return error;
}

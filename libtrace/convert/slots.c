/* Keeps a log's definitions, and turns its shapes into operations. */
#include "libtrace/convert/location.h"
#include "libtrace/convert/python.h"

#include <stdlib.h>

static OTF2_RegionRole region_role(uint8_t role)
{
    static const OTF2_RegionRole roles[] = {
        [TLOG_ROLE_OTHER] = OTF2_REGION_ROLE_FUNCTION,
        [TLOG_ROLE_POINT_TO_POINT] = OTF2_REGION_ROLE_POINT2POINT,
        [TLOG_ROLE_BARRIER] = OTF2_REGION_ROLE_BARRIER,
        [TLOG_ROLE_ONE_TO_ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL,
        [TLOG_ROLE_ALL_TO_ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
        [TLOG_ROLE_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
        [TLOG_ROLE_OTHER_COLLECTIVE] = OTF2_REGION_ROLE_COLL_OTHER,
        [TLOG_ROLE_ONE_SIDED] = OTF2_REGION_ROLE_RMA,
        [TLOG_ROLE_FILE_DATA] = OTF2_REGION_ROLE_FILE_IO,
        [TLOG_ROLE_FILE_METADATA] = OTF2_REGION_ROLE_FILE_IO_METADATA,
    };
    return role < sizeof roles / sizeof *roles ? roles[role] : OTF2_REGION_ROLE_FUNCTION;
}

uint32_t define_mpi_function(struct definitions *definitions, const char *name, uint8_t role)
{
    return define_region(definitions, name, region_role(role), OTF2_PARADIGM_MPI);
}

static void replace_text(struct location *location, char **text, const char *replacement)
{
    free(*text);
    *text = strdup(replacement);
    if (!*text)
        fail_for_memory(location->process->failure);
}

static bool read_name(struct location *location, const struct tlog_record *record,
                      struct cursor payload)
{
    struct process *process = location->process;
    const char *name = cursor_text(&payload);
    uint16_t slot = record->slot;
    if (payload.failed || strlen(name) > TLOG_MAX_NAME)
        return false;
    if (record->kind == TLOG_RECORD_FUNCTION && slot < TLOG_FUNCTION_SLOTS) {
        location->functions[slot] =
            1 + define_mpi_function(&process->definitions, name, record->flags);
    } else if (record->kind == TLOG_RECORD_NAME && slot < TLOG_NAME_SLOTS) {
        replace_text(location, &location->names[slot].text, name);
        location->names[slot].region = location->names[slot].string = 0;
    } else if (record->kind == TLOG_RECORD_EVENT_NAME && slot < CLASSIC_EVENTS) {
        replace_text(location, &process->classic[slot].name, name);
    } else {
        return false;
    }
    return true;
}

/* A new module may give a site that is in use another meaning. */
static bool read_module(struct location *location, struct cursor payload)
{
    for (size_t slot = 0; slot < location->used_slots; slot++)
        if (location->shapes[slot].state > SLOT_DEFINED)
            location->shapes[slot].state = SLOT_DEFINED;
    return sites_define_module(&location->sites, payload);
}

static bool read_shape(struct location *location, uint16_t index, struct cursor payload)
{
    if (index >= TLOG_SHAPE_SLOTS || payload.left < sizeof(struct tlog_shape))
        return false;
    struct shape_slot *slot = &location->shapes[index];
    memcpy(&slot->shape, payload.at, sizeof slot->shape);
    slot->state = SLOT_DEFINED;
    const uint64_t caller[] = {slot->shape.site, slot->shape.function};
    uint32_t known = location->callers.count;
    slot->is_new = table_add(&location->callers, caller, sizeof caller) == known;
    if (index >= location->used_slots)
        location->used_slots = index + 1U;
    return true;
}

bool read_definition(struct location *location, const struct tlog_record *record)
{
    struct cursor payload = {(const unsigned char *)(record + 1), record->arg, false};
    switch (record->kind) {
    case TLOG_RECORD_SHAPE:
        return read_shape(location, record->slot, payload);
    case TLOG_RECORD_COMM:
        return comms_define(&location->process->comms, payload);
    case TLOG_RECORD_COMM_NAME:
        return comms_rename(&location->process->comms, payload);
    case TLOG_RECORD_MODULE:
        return read_module(location, payload);
    case TLOG_RECORD_CALL_PATH:
        return sites_define_path(&location->sites, payload, record->flags & 1);
    case TLOG_RECORD_PYTHON_FRAME:
        return python_define_frame(&location->sites, payload);
    default:
        return read_name(location, record, payload);
    }
}

static int32_t member(const struct comm *comm, int32_t rank)
{
    if (rank >= 0 && (uint32_t)rank < comm->peers)
        return (int32_t)comm->first_peer + rank;
    if (rank == TLOG_THIS_ROOT)
        return (int32_t)comm->self;
    return rank == TLOG_ANY ? TLOG_ANY : TLOG_NO_RANK;
}

static bool suits(const struct comm *comm, uint8_t operation)
{
    if (operation >= TLOG_OP_FILE_READ && operation <= TLOG_OP_FILE_CLOSE)
        return comm->kind == TLOG_COMM_FILE;
    return operation < TLOG_OP_FENCE || comm->kind == TLOG_COMM_WINDOW;
}

static void resolve_peers(struct shape_slot *slot)
{
    const struct comm *comm = slot->operation.comm;
    slot->operation.sent = slot->shape.sent;
    slot->operation.received = slot->shape.received;
    slot->operation.peer = comm ? member(comm, slot->shape.peer) : TLOG_NO_RANK;
    slot->operation.source = comm ? member(comm, slot->shape.source) : TLOG_NO_RANK;
}

static void resolve_context(struct location *location, struct shape_slot *slot)
{
    const struct tlog_shape *shape = &slot->shape;
    struct comm *comm = NULL;
    if (shape->operation != TLOG_OP_NONE)
        comm = comms_find(&location->process->comms, shape->comm);
    if (comm && !suits(comm, shape->operation))
        comm = NULL;
    bool needs_comm = shape->operation != TLOG_OP_NONE &&
                      (shape->operation != TLOG_OP_CREATE || shape->comm != 0);
    slot->operation.comm = comm;
    slot->operation.lost_comm = !comm && needs_comm;
    slot->operation.detail = shape->detail;
    slot->operation.kind = shape->operation;
}

const struct operation *resolve_slot(struct location *location, uint16_t index)
{
    if (index >= TLOG_SHAPE_SLOTS || location->shapes[index].state == SLOT_EMPTY)
        return NULL;
    struct shape_slot *slot = &location->shapes[index];
    uint16_t function = slot->shape.function;
    slot->operation = (struct operation){
        .region = function < TLOG_FUNCTION_SLOTS ? location->functions[function] - 1 : NO_ID,
        .site = sites_resolve(&location->sites, slot->shape.site),
    };
    resolve_context(location, slot);
    resolve_peers(slot);
    slot->state = SLOT_RESOLVED;
    return &slot->operation;
}

bool update_slot(struct location *location, const struct tlog_record *record)
{
    if (!operation_in(location, record->slot))
        return false;
    struct shape_slot *slot = &location->shapes[record->slot];
    tlog_shape_update(&slot->shape, record);
    if (record->kind >= TLOG_RECORD_CONTEXT)
        resolve_context(location, slot);
    resolve_peers(slot);
    return true;
}

#include "reference_runs/logs.h"

#include <string.h>

static uint8_t traits_of(const char *name)
{
    bool completes = strstr(name, "MPI_Wait") || strstr(name, "MPI_Test") ||
                     strstr(name, "MPI_Request_get_status") || strstr(name, "MPI_Parrived");
    bool unsupported =
        strcasestr(name, "bsend") || strstr(name, "MPI_Psend") || strstr(name, "MPI_Precv");
    return (completes ? TLOG_TRAIT_COMPLETES : 0) | (unsupported ? TLOG_TRAIT_UNSUPPORTED : 0) |
           (strcasestr(name, "ssend") ? TLOG_TRAIT_SYNCHRONOUS : 0) |
           (strcasestr(name, "probe") ? TLOG_TRAIT_PROBES : 0);
}

static void define_comm(struct tlog_log_definitions *definitions, struct tlog_patterns *patterns,
                        const void *payload, size_t size)
{
    const struct tlog_comm_definition *comm = payload;
    if (size < sizeof *comm || comm->kind > TLOG_COMM_INTER ||
        (size - sizeof *comm) / sizeof(struct tlog_rank_range) <
            (size_t)comm->local_ranges + comm->remote_ranges)
        return;
    const struct tlog_rank_range *ranges = (const void *)(comm + 1);
    bool is_inter = comm->kind == TLOG_COMM_INTER;
    definitions->comms[comm->index % TLOG_KEPT_COMMS] = (struct tlog_kept_comm){
        comm->index, is_inter,
        is_inter
            ? tlog_patterns_group(patterns, ranges + comm->local_ranges, comm->remote_ranges, 0)
            : tlog_patterns_group(patterns, ranges, comm->local_ranges, comm->rank)};
}

void tlog_log_define(struct tlog_log_definitions *definitions, struct tlog_patterns *patterns,
                     const struct tlog_record *record)
{
    const char *payload = (const char *)(record + 1);
    struct tlog_slot *slot = &definitions->slots[record->slot % TLOG_SHAPE_SLOTS];
    if (tlog_is_shape_update(record)) {
        tlog_shape_update(&slot->shape, record);
        slot->is_resolved = false;
    } else if (record->kind == TLOG_RECORD_SHAPE && record->arg >= sizeof(struct tlog_shape)) {
        memcpy(&slot->shape, payload, sizeof slot->shape);
        slot->is_resolved = false;
    } else if (record->kind == TLOG_RECORD_FUNCTION && memchr(payload, '\0', record->arg)) {
        definitions->traits[record->slot % TLOG_FUNCTION_SLOTS] = traits_of(payload);
    } else if (record->kind == TLOG_RECORD_COMM) {
        define_comm(definitions, patterns, payload, record->arg);
    }
}

/* The operation's OTF2_CollectiveOp. */
static int32_t otf2_code(uint8_t operation)
{
    static const uint8_t reductions[] = {11, 12, 13, 16, 14, 15};
    if (operation >= TLOG_OP_NEIGHBOR_ALLGATHER)
        return TLOG_NEIGHBORHOOD;
    return operation >= TLOG_OP_ALLREDUCE ? reductions[operation - TLOG_OP_ALLREDUCE]
                                          : operation - TLOG_OP_BARRIER;
}

static struct tlog_transfer collective_of(const struct tlog_shape *shape,
                                          const struct tlog_group *group)
{
    uint64_t members = group ? tlog_group_term(group->size, tlog_group_member(group, 0),
                                               tlog_group_member(group, (int32_t)group->size - 1))
                             : 0;
    return (struct tlog_transfer){.term =
                                      tlog_collective_term(otf2_code(shape->operation), members,
                                                           tlog_group_member(group, shape->peer),
                                                           shape->sent, shape->received),
                                  .sent = shape->sent,
                                  .received = shape->received,
                                  .group = group,
                                  .layout = shape->layout,
                                  .peer = shape->peer,
                                  .operation = shape->operation,
                                  .reduction = shape->reduction,
                                  .mode = group ? 0 : TLOG_MODE_UNSUPPORTED};
}

static struct tlog_transfer message_of(const struct tlog_shape *shape,
                                       const struct tlog_group *peers, uint8_t traits, bool is_send)
{
    int32_t peer = tlog_group_member(peers, is_send ? shape->peer : shape->source);
    return (struct tlog_transfer){
        .term = tlog_message_term(is_send, peer, is_send ? shape->sent : shape->received),
        .sent = is_send ? shape->sent : 0,
        .received = is_send ? 0 : shape->received,
        .layout = tlog_layout_of_half(shape->layout, is_send),
        .peer = peer,
        .operation = is_send ? TLOG_OP_SEND : TLOG_OP_RECEIVE,
        .mode = traits & (TLOG_MODE_SYNCHRONOUS | TLOG_MODE_UNSUPPORTED)};
}

void tlog_log_resolve(const struct tlog_log_definitions *definitions, struct tlog_slot *slot)
{
    const struct tlog_shape *shape = &slot->shape;
    const struct tlog_kept_comm *comm = &definitions->comms[shape->comm % TLOG_KEPT_COMMS];
    const struct tlog_group *peers = comm->index == shape->comm ? comm->peers : NULL;
    uint8_t traits = definitions->traits[shape->function % TLOG_FUNCTION_SLOTS];
    uint8_t operation = shape->operation;
    slot->is_resolved = true;
    slot->blocking = NULL;
    slot->count = 0;
    if (operation == TLOG_OP_SEND || operation == TLOG_OP_SENDRECV)
        slot->transfers[slot->count++] = message_of(shape, peers, traits, true);
    if (operation == TLOG_OP_RECEIVE || operation == TLOG_OP_SENDRECV)
        slot->transfers[slot->count++] = message_of(shape, peers, traits, false);
    if (TLOG_OP_IS_COLLECTIVE(operation) && operation != TLOG_OP_CREATE)
        slot->transfers[slot->count++] = collective_of(shape, comm->is_inter ? NULL : peers);
}

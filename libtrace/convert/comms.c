#include "libtrace/convert/comms.h"

#include "libtrace/format/records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct group {
    const struct tlog_rank_range *ranges;
    uint32_t range_count;
    uint32_t size;
};

static bool read_group(struct cursor *payload, uint32_t range_count, uint32_t world_size,
                       struct group *group)
{
    *group =
        (struct group){cursor_skip(payload, range_count * sizeof *group->ranges), range_count, 0};
    for (uint32_t index = 0; group->ranges && index < range_count; index++) {
        struct tlog_rank_range range = group->ranges[index];
        if (range.count == 0 || range.count > world_size - group->size ||
            (range.count > 1 && range.stride == 0))
            return false;
        int64_t last = range.first + (int64_t)range.stride * (range.count - 1);
        if (range.first < 0 || (uint32_t)range.first >= world_size || last < 0 ||
            last >= world_size)
            return false;
        group->size += range.count;
    }
    return group->ranges != NULL;
}

static char *list_of(const int32_t *ranks, uint32_t count, uint32_t size)
{
    struct bytes text = {0};
    for (uint32_t index = 0; index < count; index++) {
        char number[16];
        if (ranks[index] >= 0 && (uint32_t)ranks[index] < size)
            bytes_add(
                &text, number,
                (size_t)snprintf(number, sizeof number, text.size ? ",%d" : "%d", ranks[index]));
    }
    bytes_add_text(&text, "");
    if (text.failed)
        bytes_free(&text);
    return (char *)text.data;
}

/* All members must make the same key, so the group with the lower first member goes first. */
static void define(struct definitions *definitions, struct comm *comm,
                   const struct tlog_comm_definition *definition, const struct group *local,
                   const struct group *remote)
{
    bool remote_first = remote->size && remote->ranges[0].first < local->ranges[0].first;
    const struct group *first = remote_first ? remote : local;
    const struct group *second = remote_first ? local : remote;
    struct comm_key head = {definition->id, definition->kind, remote->size ? first->size : 0};
    struct bytes key = {0};
    bytes_add(&key, &head, sizeof head);
    bytes_add(&key, first->ranges, first->range_count * sizeof *first->ranges);
    bytes_add(&key, second->ranges, second->range_count * sizeof *second->ranges);

    comm->id = define_by_key(definitions, DEFINE_COMM, &key);
    comm->kind = definition->kind;
    if (comm->kind == TLOG_COMM_WINDOW || comm->kind == TLOG_COMM_FILE)
        comm->handle = define_by_key(
            definitions, comm->kind == TLOG_COMM_WINDOW ? DEFINE_WINDOW : DEFINE_FILE, &key);
    comm->first_peer = remote->size && !remote_first ? local->size : 0;
    comm->peers = remote->size ? remote->size : local->size;
    comm->self = definition->rank + (remote_first ? remote->size : 0);
    comm->neighbors = NO_ID;
    bytes_free(&key);
}

bool comms_define(struct comms *comms, struct cursor payload)
{
    struct tlog_comm_definition definition;
    if (!cursor_read(&payload, &definition, sizeof definition) ||
        definition.kind > TLOG_COMM_EXTERNAL)
        return false;
    if (definition.kind == TLOG_COMM_EXTERNAL || definition.index == 0)
        return true;

    struct group local;
    struct group remote;
    if (!read_group(&payload, definition.local_ranges, comms->world_size, &local) ||
        !read_group(&payload, definition.remote_ranges, comms->world_size, &remote) ||
        definition.rank >= local.size || (definition.kind == TLOG_COMM_INTER) != (remote.size > 0))
        return false;
    const int32_t *neighbors = cursor_skip(&payload, definition.in_neighbors * sizeof *neighbors);
    const char *name = cursor_text(&payload);
    if (payload.failed)
        return false;

    uint32_t id = table_add(&comms->by_index, &definition.index, sizeof definition.index);
    if (id == NO_ID)
        return true;
    /* Each thread that uses a communicator defines it again. */
    struct comm *comm = comms->by_index.entries[id].owned;
    if (!comm) {
        comm = comms->by_index.entries[id].owned = calloc(1, sizeof *comm);
        if (!comm) {
            comms->by_index.failed = true;
            return true;
        }
        define(comms->definitions, comm, &definition, &local, &remote);
        if (*name)
            name_comm(comms->definitions, comm->id, name);
    }
    if (definition.in_neighbors && !comm->neighbors_text) {
        comm->neighbors_text = list_of(neighbors, definition.in_neighbors, local.size);
        comms->by_index.failed |= !comm->neighbors_text;
    }
    return true;
}

bool comms_rename(struct comms *comms, struct cursor payload)
{
    const struct comm *comm = comms_find(comms, cursor_u32(&payload));
    const char *name = cursor_text(&payload);
    if (comm && !payload.failed)
        name_comm(comms->definitions, comm->id, name);
    return !payload.failed;
}

struct comm *comms_find(const struct comms *comms, uint32_t index)
{
    uint32_t id = table_find(&comms->by_index, &index, sizeof index);
    return id == NO_ID ? NULL : comms->by_index.entries[id].owned;
}

uint32_t comms_neighbors(struct comms *comms, struct comm *comm)
{
    if (comm->neighbors == NO_ID)
        comm->neighbors =
            define_string(comms->definitions, comm->neighbors_text ? comm->neighbors_text : "");
    return comm->neighbors;
}

void comms_free(struct comms *comms)
{
    for (uint32_t id = 0; id < comms->by_index.count; id++) {
        struct comm *comm = comms->by_index.entries[id].owned;
        if (comm) {
            free(comm->neighbors_text);
            free(comm->transfers);
        }
    }
    table_free_owned(&comms->by_index);
}

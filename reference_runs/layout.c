#include "reference_runs/layout.h"

#include "reference_runs/types.h"
#include "wrappers/mpi_state/job.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCKS_ON_STACK = 64 };

/* Only a job whose ranks convert together in MPI_Finalize has reference runs. */
static bool are_wanted(void)
{
    return tlog_job.is_together && tlog_run.settings.reference;
}

void tlog_note_large_buffer(struct tlog_mpi_thread *thread, const void *address, uint32_t layout,
                            uint64_t bytes, bool is_send)
{
    uintptr_t start = (uintptr_t)address + (uintptr_t)tlog_layout_offset(layout);
    if (layout == TLOG_LAYOUT_LOST || tlog_pages_pass(start, bytes, is_send))
        return;
    tlog_pages_check(start, bytes, is_send);
    tlog_leave_fast_path(&thread->recorder);
}

uint32_t tlog_derived_layout(struct tlog_mpi_thread *thread, MPI_Datatype type)
{
    if (are_wanted())
        return tlog_layout_of_type(thread, type);
    /* Without a layout in the cache, each call with this type would take the slow path. */
    tlog_type_keep_layout(thread, type, TLOG_LAYOUT_LOST, 0);
    return TLOG_LAYOUT_LOST;
}

uint32_t tlog_layout_of_half(uint32_t layout, bool is_send)
{
    const int64_t *words = tlog_recipe(layout);
    return words && words[0] == TLOG_RECIPE_PAIR ? (uint32_t)words[is_send ? 1 : 2] : layout;
}

/* The blocks of a buffer that MPI uses: `count` of them from `first` on. */
struct side {
    const struct tlog_buffer *buffer;
    int first;
    int count;
    const int *neighbors;
};

/* Both sides get a block, even where MPI ignores one, so that either tells the call's size. */
static void find_sides(const struct tlog_collective_call *call, struct side *send,
                       struct side *receive)
{
    const struct tlog_comm *comm = call->comm;
    enum tlog_operation operation = call->operation;
    bool in_place = tlog_is_in_place(operation, call->is_root, call->send, call->receive);
    bool scatters = operation == TLOG_OP_SCATTER || operation == TLOG_OP_SCATTERV;
    bool is_leaf = !call->is_root && operation >= TLOG_OP_GATHER && operation <= TLOG_OP_SCATTERV;
    *send = (struct side){&call->send, 0, call->send.count_size ? comm->size : 1, NULL};
    *receive = (struct side){&call->receive, 0, call->receive.count_size ? comm->size : 1, NULL};
    struct side *own = scatters ? receive : send;
    struct side *all = scatters ? send : receive;
    if (operation >= TLOG_OP_NEIGHBOR_ALLGATHER) {
        *receive = (struct side){&call->receive, 0, comm->in_degree, comm->neighbors};
        *send = (struct side){&call->send, 0, comm->out_degree,
                              comm->neighbors ? comm->neighbors + comm->in_degree : NULL};
    } else if (is_leaf) {
        *all = *own;
    } else if (in_place && operation <= TLOG_OP_ALLGATHERV) {
        *own = (struct side){all->buffer, all->count > 1 ? (int)comm->definition.rank : 0, 1, NULL};
    } else if (in_place) {
        *own = *all;
    }
}

/* Returns the number of blocks, or -1 if a datatype could not be stored. */
static int list_blocks(struct tlog_mpi_thread *thread, struct side side, struct tlog_block *blocks)
{
    int listed = 0;
    int64_t type = 0;
    for (int i = side.first; i < side.first + side.count; i++) {
        int peer = side.neighbors ? side.neighbors[i] : i;
        if (peer == MPI_PROC_NULL)
            continue;
        MPI_Count count = tlog_block_count(*side.buffer, i);
        if (count > 0 && (type == 0 || side.buffer->types))
            type = tlog_name_type(thread,
                                  side.buffer->types ? side.buffer->types[i] : side.buffer->type);
        if (type == TLOG_LAYOUT_LOST)
            return -1;
        bool is_empty = count <= 0 || type == 0;
        blocks[listed++] = (struct tlog_block){is_empty ? 0 : count, is_empty ? 0 : type, peer};
    }
    return listed;
}

static void note_side_pages(struct tlog_mpi_thread *thread, struct side side,
                            const struct tlog_block *blocks, int count, uint64_t bytes,
                            bool is_send)
{
    if (count > 0 && bytes >= TLOG_PAGES_MATTER_FROM)
        tlog_note_large_buffer(thread, side.buffer->address,
                               blocks->type > 0 ? (uint32_t)blocks->type : 0, bytes, is_send);
}

uint32_t tlog_collective_layout(struct tlog_mpi_thread *thread,
                                const struct tlog_collective_call *call, uint32_t earlier)
{
    struct side send, receive;
    find_sides(call, &send, &receive);
    size_t most = (size_t)send.count + (size_t)receive.count + 1;
    if (!are_wanted() || 3 * most > TLOG_LONGEST_RECIPE)
        return TLOG_LAYOUT_LOST;
    struct tlog_block on_stack[BLOCKS_ON_STACK];
    struct tlog_block *list = most <= BLOCKS_ON_STACK ? on_stack : malloc(most * sizeof *list);
    int sends = list ? list_blocks(thread, send, list + 1) : -1;
    int receives = sends >= 0 ? list_blocks(thread, receive, list + 1 + sends) : -1;
    uint32_t layout = TLOG_LAYOUT_LOST;
    if (receives >= 0) {
        list[0] = (struct tlog_block){TLOG_RECIPE_COLLECTIVE, sends, receives};
        const int64_t *known = tlog_recipe(earlier);
        size_t words = 3 * (size_t)(1 + sends + receives);
        /* The first block gives the length, so the second comparison stays within `known`. */
        bool is_same = known && memcmp(known, list, sizeof *list) == 0 &&
                       memcmp(known, list, words * sizeof *known) == 0;
        layout = is_same ? earlier : tlog_recipe_add((const int64_t *)list, words);
        note_side_pages(thread, send, list + 1, sends, call->sent, true);
        note_side_pages(thread, receive, list + 1 + sends, receives, call->received, false);
    }
    if (list != on_stack)
        free(list);
    return layout;
}

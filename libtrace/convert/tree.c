#include "libtrace/convert/tree.h"

#include <stdlib.h>
#include <string.h>

enum { ENDS_DATA = 1, ENDS_FAILURE = 0 };

struct tree tree_of(const struct tlog_ranks *ranks, struct failure *failure)
{
    int rank = ranks->rank;
    struct tree tree = {ranks, failure, rank ? rank & (rank - 1) : -1, 0, {0}};
    int64_t step = 1;
    for (; !(rank & step) && rank + step < ranks->size; step *= 2)
        tree.children[tree.child_count++] = (int)(rank + step);
    tree.children[tree.child_count] = rank + step < ranks->size ? (int)(rank + step) : ranks->size;
    return tree;
}

void tree_send(const struct tree *tree, int to, struct bytes *message)
{
    bytes_add(message, &(char){ENDS_DATA}, 1);
    if (message->failed)
        fail_for_memory(tree->failure);
    if (failed(tree->failure))
        tree->ranks->send(to, tree->failure->text, strlen(tree->failure->text) + 1);
    else
        tree->ranks->send(to, message->data, message->size);
    if (!message->failed)
        message->size--;
}

struct bytes tree_receive(const struct tree *tree, int from)
{
    struct bytes message = {0};
    message.data = tree->ranks->receive(from, &message.size);
    message.capacity = message.size;
    if (!message.data || !message.size)
        fail_for_memory(tree->failure);
    else if (message.data[--message.size] == ENDS_FAILURE)
        fail(tree->failure, "%s", (const char *)message.data);
    if (failed(tree->failure))
        bytes_free(&message);
    return message;
}

void tree_gather(const struct tree *tree, struct bytes *data)
{
    for (int index = 0; index < tree->child_count; index++) {
        struct bytes part = tree_receive(tree, tree->children[index]);
        bytes_add(data, part.data, part.size);
        bytes_free(&part);
    }
    if (data->failed)
        fail_for_memory(tree->failure);
    if (tree->parent >= 0)
        tree_send(tree, tree->parent, data);
}

void tree_broadcast(const struct tree *tree, void *data, size_t size)
{
    struct bytes message = {0};
    if (tree->parent >= 0) {
        message = tree_receive(tree, tree->parent);
        struct cursor cursor = cursor_over(&message);
        cursor_read(&cursor, data, size);
    } else {
        bytes_add(&message, data, size);
    }
    for (int index = tree->child_count; index-- > 0;)
        tree_send(tree, tree->children[index], &message);
    bytes_free(&message);
}

size_t tree_largest(const struct tree *tree, size_t size)
{
    for (int index = 0; index < tree->child_count; index++) {
        struct bytes message = tree_receive(tree, tree->children[index]);
        struct cursor cursor = cursor_over(&message);
        size_t other;
        cursor_read(&cursor, &other, sizeof other);
        size = other > size ? other : size;
        bytes_free(&message);
    }
    struct bytes message = {0};
    bytes_add(&message, &size, sizeof size);
    if (tree->parent >= 0)
        tree_send(tree, tree->parent, &message);
    bytes_free(&message);
    return size;
}

/* Definitions merge on their way up, and the mappings come back down. */
void tree_merge_definitions(const struct tree *tree, struct definitions *definitions,
                            struct bytes *to_global)
{
    struct bytes from_child[MOST_CHILDREN] = {0};
    for (int index = 0; index < tree->child_count; index++) {
        struct bytes packed = tree_receive(tree, tree->children[index]);
        struct cursor cursor = cursor_over(&packed);
        if (!failed(tree->failure))
            definitions_merge(definitions, &cursor, &from_child[index]);
        if (from_child[index].failed)
            fail_for_memory(tree->failure);
        bytes_free(&packed);
    }
    if (tree->parent >= 0) {
        struct bytes packed = {0};
        definitions_pack(definitions, &packed);
        tree_send(tree, tree->parent, &packed);
        bytes_free(&packed);
        *to_global = tree_receive(tree, tree->parent);
    } else {
        mapping_identity(definitions, to_global);
    }
    for (int index = tree->child_count; index-- > 0;) {
        struct bytes mapping = {0};
        mapping_compose(&from_child[index], to_global, &mapping);
        tree_send(tree, tree->children[index], &mapping);
        bytes_free(&mapping);
        bytes_free(&from_child[index]);
    }
}

/* All ranks must agree on success, even one that has no memory to receive the result. So a failure
 * also makes the message one byte shorter. */
bool tree_conclude(const struct tree *tree, struct tlog_convert_result *result)
{
    size_t size = 0;
    if (tree->parent >= 0) {
        void *data = tree->ranks->receive(tree->parent, &size);
        if (data && size <= sizeof *result)
            memcpy(result, data, size);
        free(data);
    } else {
        size = sizeof *result - !conclude(result, tree->failure);
    }
    for (int index = tree->child_count; index-- > 0;)
        tree->ranks->send(tree->children[index], result, size);
    return size == sizeof *result;
}

void gather_surveys(const struct tree *tree, const char *raw, struct shared_plan *plan)
{
    memset(plan, 0, sizeof *plan);
    survey_rank(raw, (uint32_t)tree->ranks->rank, &plan->survey, NULL);
    bytes_add(&plan->surveys, &plan->survey, sizeof plan->survey);
    tree_gather(tree, &plan->surveys);
    if (tree->parent >= 0)
        bytes_free(&plan->surveys);
    else if (!failed(tree->failure) &&
             !plan_make(&plan->all, (const struct survey *)plan->surveys.data,
                        (uint32_t)tree->ranks->size, true))
        fail_for_memory(tree->failure);
}

void scatter_plan(const struct tree *tree, struct shared_plan *plan)
{
    struct bytes received = {0};
    const struct rank_plan *plans = plan->all.of_rank; /* from this rank on */
    if (tree->parent >= 0) {
        received = tree_receive(tree, tree->parent);
        plans = (const struct rank_plan *)received.data;
    }
    if (!failed(tree->failure))
        plan->own = plans[0];
    for (int index = tree->child_count; index-- > 0;) {
        int child = tree->children[index];
        struct bytes part = {0};
        if (!failed(tree->failure))
            bytes_add(&part, plans + (child - tree->ranks->rank),
                      (size_t)(tree->children[index + 1] - child) * sizeof *plans);
        tree_send(tree, child, &part);
        bytes_free(&part);
    }
    bytes_free(&received);
}

void shared_plan_free(struct shared_plan *plan)
{
    plan_free(&plan->all);
    bytes_free(&plan->surveys);
}

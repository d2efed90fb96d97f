/* Each rank converts its own logs. Definitions merge on their way up the tree, and the mappings
 * to rank 0's numbers come back down. */
#include "libtrace/convert/archive.h"
#include "libtrace/convert/shared_symbols.h"
#include "libtrace/convert/unshared.h"

#include <string.h>

struct conversion {
    struct tree tree;
    struct shared_plan plan;
    struct rank_job job;
    struct bytes reports;           /* of this rank and those below it */
    struct definitions definitions; /* likewise */
    struct bytes own_mapping;       /* these lead to the ids in `definitions` */
    struct bytes child_mappings[MOST_CHILDREN];
};

static void merge(struct conversion *conversion, struct bytes *packed, struct bytes *mapping)
{
    struct cursor cursor = cursor_over(packed);
    if (!failed(conversion->tree.failure))
        definitions_merge(&conversion->definitions, &cursor, mapping);
    if (mapping->failed)
        fail_for_memory(conversion->tree.failure);
    bytes_free(packed);
}

static void convert_and_send_up(struct conversion *conversion)
{
    const struct tree *tree = &conversion->tree;
    struct bytes packed = {0};
    if (!failed(tree->failure))
        convert_rank(&conversion->job, &conversion->reports, &packed, tree->failure);
    merge(conversion, &packed, &conversion->own_mapping);
    for (int index = 0; index < tree->child_count; index++) {
        packed = tree_receive(tree, tree->children[index]);
        merge(conversion, &packed, &conversion->child_mappings[index]);
    }
    if (tree->parent >= 0) {
        definitions_pack(&conversion->definitions, &packed);
        tree_send(tree, tree->parent, &packed);
        bytes_free(&packed);
    }
    tree_gather(tree, &conversion->reports);
}

/* Returns the size of this rank's definition files. */
static size_t hand_down_mappings(struct conversion *conversion)
{
    const struct tree *tree = &conversion->tree;
    struct bytes to_global = {0};
    if (tree->parent >= 0)
        to_global = tree_receive(tree, tree->parent);
    else
        mapping_identity(&conversion->definitions, &to_global);

    struct bytes mapping = {0};
    for (int index = tree->child_count; index-- > 0;) {
        mapping_compose(&conversion->child_mappings[index], &to_global, &mapping);
        tree_send(tree, tree->children[index], &mapping);
        bytes_free(&mapping);
        bytes_free(&conversion->child_mappings[index]);
    }
    mapping_compose(&conversion->own_mapping, &to_global, &mapping);
    if (mapping.failed)
        fail_for_memory(tree->failure);
    size_t size = write_rank_mappings(&conversion->job, &mapping, tree->failure);
    bytes_free(&mapping);
    bytes_free(&to_global);
    return size;
}

/* It also tells rank 0 that all files are written. */
static size_t largest_of_all(const struct tree *tree, size_t size)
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

static bool has_any_log(const struct plan *plan)
{
    for (uint32_t rank = 0; rank < plan->ranks; rank++)
        if (plan->surveys[rank].has_file)
            return true;
    return false;
}

bool tlog_convert_together(const char *folder, const struct tlog_ranks *ranks,
                           struct tlog_convert_result *result)
{
    memset(result, 0, sizeof *result);
    sigset_t signals = hold_file_size_signal();
    struct failure failure = {""};
    struct path raw;
    struct path locations;
    struct symbols symbols = {0};
    struct staging staging = {.lock = -1};
    struct conversion conversion = {.tree = tree_of(ranks, &failure)};
    conversion.job = (struct rank_job){
        .raw = path_format(&raw, "%s/" TLOG_RAW_FOLDER, folder),
        .locations = path_format(&locations, "%s/" STAGED_LOCATIONS, folder),
        .rank = (uint32_t)ranks->rank,
        .is_in_job = true,
        .survey = &conversion.plan.survey,
        .plan = &conversion.plan.own,
        .symbols = &symbols,
    };

    gather_surveys(&conversion.tree, raw.text, &conversion.plan);
    if (ranks->rank == 0 && !failed(&failure) && !has_any_log(&conversion.plan.all))
        fail(&failure, "no rank left a log in %s", raw.text);
    if (ranks->rank == 0 && !failed(&failure))
        staging_begin(&staging, folder, &failure);
    scatter_plan(&conversion.tree, &conversion.plan);
    share_symbols(&conversion.tree, &conversion.job);
    unshared_prepare(&conversion.tree, folder);
    convert_and_send_up(&conversion);
    size_t own_size = hand_down_mappings(&conversion);
    unshared_gather_locations(&conversion.tree, folder);
    size_t largest = largest_of_all(&conversion.tree, own_size);

    struct archive archive = {&conversion.plan.all, &conversion.definitions, &conversion.reports,
                              largest};
    if (ranks->rank == 0 && !failed(&failure))
        archive_leave_room(&archive, folder, &failure);
    if (ranks->rank == 0 && !failed(&failure))
        archive_finish(&archive, &staging, result, &failure);
    staging_end(&staging);
    bool written = tree_conclude(&conversion.tree, result);
    unshared_tidy(&conversion.tree, folder);

    bytes_free(&conversion.own_mapping);
    bytes_free(&conversion.reports);
    definitions_free(&conversion.definitions);
    shared_plan_free(&conversion.plan);
    symbols_free(&symbols);
    release_file_size_signal(&signals);
    return written;
}

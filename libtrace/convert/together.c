/* Each rank converts its own logs, at the end of its job. */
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
};

/* Returns the size of this rank's definition files. */
static size_t convert_and_merge(struct conversion *conversion)
{
    const struct tree *tree = &conversion->tree;
    struct bytes packed = {0}, own_mapping = {0}, to_global = {0};
    if (!failed(tree->failure))
        convert_rank(&conversion->job, &conversion->reports, &packed, tree->failure);
    struct cursor cursor = cursor_over(&packed);
    if (!failed(tree->failure))
        definitions_merge(&conversion->definitions, &cursor, &own_mapping);
    bytes_free(&packed);
    tree_gather(tree, &conversion->reports);
    tree_merge_definitions(tree, &conversion->definitions, &to_global);
    size_t size = write_rank_mappings(&conversion->job, &own_mapping, &to_global, tree->failure);
    bytes_free(&own_mapping);
    bytes_free(&to_global);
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
    size_t own_size = convert_and_merge(&conversion);
    unshared_gather_locations(&conversion.tree, folder);
    size_t largest = tree_largest(&conversion.tree, own_size);

    struct archive archive = {&conversion.plan.all, &conversion.definitions, &conversion.reports,
                              largest};
    if (ranks->rank == 0 && !failed(&failure))
        archive_leave_room(&archive, folder, &failure);
    if (ranks->rank == 0 && !failed(&failure))
        archive_finish(&archive, &staging, result, &failure);
    staging_end(&staging);
    bool written = tree_conclude(&conversion.tree, result);
    unshared_tidy(&conversion.tree, folder);

    bytes_free(&conversion.reports);
    definitions_free(&conversion.definitions);
    shared_plan_free(&conversion.plan);
    symbols_free(&symbols);
    release_file_size_signal(&signals);
    return written;
}

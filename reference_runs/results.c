#include "reference_runs/results.h"

#include "libtrace/record/clock.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/host.h"
#include "libtrace/record/say.h"
#include "wrappers/mpi_state/job_comm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_SKIPS_LISTED 64 /* of a rank; the others count as NOT_CHOSEN */
#define LARGEST_ANCHOR 65536

static bool has_measured_variant(const struct tlog_patterns *patterns, uint64_t signature)
{
    const struct tlog_pattern *other = patterns->buckets[signature % TLOG_PATTERN_BUCKETS];
    for (; other; other = other->next)
        if (other->signature == signature && other->outcome == TLOG_REFERENCE_MEASURED)
            return true;
    return false;
}

static size_t add_entries(const struct tlog_patterns *patterns, const struct tlog_pattern *pattern,
                          struct tlog_reference_entry *entries)
{
    bool is_measured = pattern->outcome == TLOG_REFERENCE_MEASURED;
    *entries = (struct tlog_reference_entry){
        .signature = pattern->signature,
        .nanoseconds = is_measured ? pattern->reference : 0,
        .rank = (uint32_t)tlog_job_ranks()->rank,
        .example = TLOG_AT_ANY_SITE,
        .outcome = pattern->lost_a_variant ? TLOG_REFERENCE_AMBIGUOUS : pattern->outcome};
    if (pattern->use_count > TLOG_MOST_USES || pattern->lost_a_variant ||
        !tlog_pattern_has_variants(patterns, pattern))
        return 1;
    for (uint32_t i = 0; i < pattern->use_count; i++) {
        entries[i] = entries[0];
        entries[i].thread = pattern->uses[i].thread;
        entries[i].example = pattern->uses[i].example;
        entries[i].completions = patterns->completions[pattern->uses[i].thread];
    }
    return pattern->use_count;
}

static size_t list_entries(const struct tlog_patterns *patterns,
                           struct tlog_reference_entry *entries)
{
    size_t count = 0;
    uint32_t skips = 0;
    for (uint32_t i = 0; i < patterns->count; i++) {
        const struct tlog_pattern *pattern = patterns->all[i];
        if (pattern->blocking)
            continue;
        bool tells_something = pattern->outcome != TLOG_REFERENCE_NOT_CHOSEN ||
                               tlog_pattern_has_variants(patterns, pattern);
        if (has_measured_variant(patterns, pattern->signature) ||
            (tells_something && skips++ < MOST_SKIPS_LISTED))
            count += add_entries(patterns, pattern, entries + count);
    }
    return count;
}

static uint64_t hash_anchor(void)
{
    char path[PATH_MAX];
    tlog_path(path, "%s/traces.otf2", tlog_run.folder);
    char *anchor = malloc(LARGEST_ANCHOR);
    uint64_t hash =
        anchor ? tlog_mix_bytes(0, anchor, tlog_read_text(path, anchor, LARGEST_ANCHOR)) : 0;
    free(anchor);
    return hash;
}

static void write_file(const struct tlog_reference_entry *entries, size_t count, uint64_t began)
{
    struct tlog_references_header header = {.version = TLOG_REFERENCES_VERSION,
                                            .ranks = (uint32_t)tlog_job_ranks()->size,
                                            .entries = count,
                                            .anchor = hash_anchor(),
                                            .nanoseconds = tlog_clock_monotonic() - began};
    memcpy(header.magic, TLOG_REFERENCES_MAGIC, sizeof header.magic);
    header.checksum = tlog_references_checksum(&header, entries);

    /* Renamed when it is whole, as a reader may be watching the folder. */
    char draft[PATH_MAX], path[PATH_MAX];
    tlog_path(draft, "%s/" TLOG_REFERENCES_FILE ".part", tlog_run.folder);
    tlog_path(path, "%s/" TLOG_REFERENCES_FILE, tlog_run.folder);
    FILE *file = fopen(draft, "we");
    bool written = file && fwrite(&header, sizeof header, 1, file) == 1 &&
                   fwrite(entries, sizeof *entries, count, file) == count;
    if (file && fclose(file) != 0)
        written = false;
    if (written && rename(draft, path) == 0)
        return;
    tlog_say("cannot write %s: %s; hidden communication will have no measured reference", path,
             strerror(errno));
    unlink(draft);
}

/* Along a binomial tree; rank 0 gets the entries of all, in order. NULL stands for a lack of
 * memory, and travels as a message of one byte. */
static void *gather(char *entries, size_t *size)
{
    const struct tlog_ranks *job = tlog_job_ranks();
    for (int64_t step = 1; !(job->rank & step) && job->rank + step < job->size; step *= 2) {
        size_t more = 0;
        void *received = job->receive((int)(job->rank + step), &more);
        bool fits = entries && received && more != 1 && *size + more <= INT_MAX;
        char *all = fits ? realloc(entries, *size + more + 1) : NULL;
        if (all)
            memcpy(all + *size, received, more);
        else
            free(entries);
        free(received);
        entries = all;
        *size += more;
    }
    if (job->rank > 0)
        job->send(job->rank & (job->rank - 1), entries ? entries : "", entries ? *size : 1);
    return entries;
}

void tlog_write_results(const struct tlog_patterns *patterns, uint64_t began)
{
    size_t most = patterns ? (size_t)patterns->count * TLOG_MOST_USES : 0;
    struct tlog_reference_entry *entries = malloc((most + 1) * sizeof *entries);
    size_t size = (entries && patterns ? list_entries(patterns, entries) : 0) * sizeof *entries;
    entries = gather((char *)entries, &size);
    if (entries && tlog_job_ranks()->rank == 0)
        write_file(entries, size / sizeof *entries, began);
    free(entries);
}

#include "reference_runs/patterns.h"

#include <stdlib.h>
#include <string.h>

#define MOST_PARTS_IN_ALL 65536

static uint64_t identity_term(const struct tlog_transfer *part)
{
    uint64_t manner = (uint64_t)part->layout << 32 | (uint32_t)part->operation << 16 |
                      (uint32_t)part->reduction << 8 | part->mode;
    return tlog_mix(part->term + (part->group ? part->group->hash : 0), manner);
}

struct tlog_pattern *tlog_patterns_add(struct tlog_patterns *patterns,
                                       const struct tlog_transfer *parts, uint32_t count,
                                       bool blocking)
{
    uint64_t signature = 0;
    uint64_t identity = blocking;
    for (uint32_t i = 0; i < count; i++) {
        signature += parts[i].term;
        identity += identity_term(&parts[i]);
    }
    struct tlog_pattern **bucket = &patterns->buckets[signature % TLOG_PATTERN_BUCKETS];
    for (struct tlog_pattern *known = *bucket; known; known = known->next)
        if (known->identity == identity && known->signature == signature)
            return known;

    uint32_t kept = count <= TLOG_MOST_PARTS ? count : 0;
    uint32_t alike =
        blocking ? patterns->blocking_count : patterns->count - patterns->blocking_count;
    struct tlog_pattern *added = NULL;
    if (alike < TLOG_MOST_PATTERNS && patterns->part_count + kept <= MOST_PARTS_IN_ALL)
        added = calloc(1, sizeof *added + kept * sizeof *parts);
    if (!added) {
        for (struct tlog_pattern *known = *bucket; known && !blocking; known = known->next)
            known->lost_a_variant |= known->signature == signature;
        return NULL;
    }
    added->next = *bucket;
    added->signature = signature;
    added->identity = identity;
    added->shortest = UINT64_MAX;
    added->outcome = kept ? TLOG_REFERENCE_NOT_CHOSEN : TLOG_REFERENCE_UNSUPPORTED;
    added->blocking = blocking;
    added->part_count = kept;
    memcpy(added->parts, parts, kept * sizeof *parts);
    patterns->part_count += kept;
    patterns->blocking_count += blocking;
    patterns->all[patterns->count++] = *bucket = added;
    return added;
}

void tlog_pattern_note_use(struct tlog_pattern *pattern, struct tlog_use use)
{
    if (pattern->use_count > TLOG_MOST_USES)
        return;
    for (uint32_t i = 0; i < pattern->use_count; i++)
        if (pattern->uses[i].site == use.site && pattern->uses[i].thread == use.thread)
            return;
    if (pattern->use_count < TLOG_MOST_USES)
        pattern->uses[pattern->use_count] = use;
    pattern->use_count++;
}

bool tlog_pattern_has_variants(const struct tlog_patterns *patterns,
                               const struct tlog_pattern *pattern)
{
    const struct tlog_pattern *other = patterns->buckets[pattern->signature % TLOG_PATTERN_BUCKETS];
    for (; other; other = other->next)
        if (other != pattern && !other->blocking && other->signature == pattern->signature)
            return true;
    return false;
}

static int costlier_first(const void *left, const void *right)
{
    const struct tlog_pattern *a = *(struct tlog_pattern *const *)left;
    const struct tlog_pattern *b = *(struct tlog_pattern *const *)right;
    return (a->cost < b->cost) - (a->cost > b->cost);
}

void tlog_patterns_sort(struct tlog_patterns *patterns)
{
    qsort(patterns->all, patterns->count, sizeof(struct tlog_pattern *), costlier_first);
}

void tlog_patterns_free(struct tlog_patterns *patterns)
{
    if (!patterns)
        return;
    for (uint32_t i = 0; i < patterns->count; i++)
        free(patterns->all[i]);
    while (patterns->groups) {
        struct tlog_group *group = patterns->groups;
        patterns->groups = group->next;
        free(group);
    }
    free(patterns->completions);
    free(patterns);
}

const struct tlog_group *tlog_patterns_group(struct tlog_patterns *patterns,
                                             const struct tlog_rank_range *ranges, uint32_t count,
                                             uint32_t rank)
{
    uint64_t hash = 0;
    uint32_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        hash =
            tlog_mix(tlog_mix(hash, tlog_pair(ranges[i].first, ranges[i].stride)), ranges[i].count);
        size += ranges[i].count;
    }
    for (const struct tlog_group *known = patterns->groups; known; known = known->next)
        if (known->hash == hash && known->rank == rank)
            return known;
    struct tlog_group *group = malloc(sizeof *group + count * sizeof *ranges);
    if (!group)
        return NULL;
    *group = (struct tlog_group){patterns->groups, hash, size, rank, count};
    memcpy(group->ranges, ranges, count * sizeof *ranges);
    return patterns->groups = group;
}

int32_t tlog_group_member(const struct tlog_group *group, int32_t index)
{
    for (uint32_t i = 0; group && index >= 0 && i < group->range_count; i++) {
        const struct tlog_rank_range *range = &group->ranges[i];
        if ((uint32_t)index < range->count)
            return range->first + index * range->stride;
        index -= (int32_t)range->count;
    }
    return -1;
}

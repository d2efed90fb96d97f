#include "reference_runs/candidates.h"

#include "reference_runs/blocks.h"
#include "reference_runs/layout.h"
#include "reference_runs/round.h"

#include <stdlib.h>

/* Bounds on the speed of a transfer, in bytes a nanosecond. */
#define FASTEST 50
#define SLOWEST 0.1

static enum tlog_reference_outcome judge_transfer(const struct tlog_transfer *transfer,
                                                  bool cut_short)
{
    unsigned pages = tlog_pages_of(transfer->sent, true) | tlog_pages_of(transfer->received, false);
    if (transfer->mode & TLOG_MODE_UNSUPPORTED || pages & TLOG_PAGES_OF_A_DEVICE)
        return TLOG_REFERENCE_UNSUPPORTED;
    if ((transfer->reduction & ~TLOG_IN_PLACE) == TLOG_USER_REDUCTION)
        return TLOG_REFERENCE_USER_REDUCTION;
    if (transfer->layout == TLOG_LAYOUT_LOST)
        return TLOG_REFERENCE_NO_RECIPE;
    /* The unread part of the log might hold a faster exchange with the same signature. */
    if (cut_short && !transfer->group && transfer->layout != 0)
        return TLOG_REFERENCE_NO_TIME;
    return TLOG_REFERENCE_NOT_CHOSEN;
}

static uint64_t bytes_of(const struct tlog_pattern *pattern)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < pattern->part_count; i++)
        bytes += pattern->parts[i].sent + pattern->parts[i].received;
    return bytes;
}

/* A repetition cannot be stopped, so one that might overrun the time is not begun. */
static bool may_fit(const struct tlog_pattern *pattern, uint64_t nanoseconds)
{
    double bytes = (double)bytes_of(pattern);
    return bytes / FASTEST * 2 * TLOG_LEAST_REPETITIONS < (double)nanoseconds &&
           (pattern->shortest < nanoseconds / 2 || bytes / SLOWEST < (double)nanoseconds / 2);
}

static void judge(struct tlog_pattern *pattern, bool cut_short, uint64_t nanoseconds)
{
    for (uint32_t i = 0; i < pattern->part_count && pattern->outcome == TLOG_REFERENCE_NOT_CHOSEN;
         i++)
        pattern->outcome = judge_transfer(&pattern->parts[i], cut_short && !pattern->blocking);
    if (pattern->outcome == TLOG_REFERENCE_NOT_CHOSEN && !may_fit(pattern, nanoseconds))
        pattern->outcome = TLOG_REFERENCE_NO_TIME;
}

static struct tlog_part describe_part(const struct tlog_pattern *pattern, uint32_t index)
{
    const struct tlog_transfer *transfer = &pattern->parts[index];
    int32_t rank = (int32_t)tlog_run.facts.rank;
    struct tlog_part part = {.members = 2,
                             .tag = transfer->tag,
                             .ordinal = transfer->ordinal,
                             .index = (uint16_t)index,
                             .is_send = transfer->operation == TLOG_OP_SEND};
    if (transfer->group)
        tlog_describe_collective(transfer, &part);
    else if (part.is_send)
        part.key = tlog_message_key(rank, transfer->peer, transfer->sent);
    else
        part.key = tlog_message_key(transfer->peer, rank, transfer->received);
    /* The planner checks the counts of one collective for each key, so each needs its own. */
    if (transfer->group && tlog_has_counts_by_peer(transfer->operation))
        for (uint32_t before = 0; before < index; before++)
            if (pattern->parts[before].operation == transfer->operation &&
                pattern->parts[before].group == transfer->group &&
                pattern->parts[before].peer == transfer->peer)
                part.key = tlog_mix(part.key, 1);
    return part;
}

static void add_candidate(struct tlog_planner *planner, const struct tlog_pattern *pattern)
{
    for (uint32_t i = 0; i < pattern->part_count; i++) {
        planner->parts[planner->part_count] = describe_part(pattern, i);
        planner->parts[planner->part_count++].candidate = (uint16_t)planner->candidate_count;
    }
    planner->candidates[planner->candidate_count++] =
        (struct tlog_candidate){.cost = pattern->cost,
                                .count = pattern->count,
                                .bytes = bytes_of(pattern),
                                .position = pattern->uses[0].example,
                                .wanted = !pattern->blocking};
}

void tlog_choose_candidates(struct tlog_patterns *patterns, uint64_t nanoseconds,
                            struct tlog_planner *planner,
                            struct tlog_pattern *chosen[TLOG_MOST_CANDIDATES])
{
    planner->parts = patterns ? malloc(TLOG_MOST_CANDIDATE_PARTS * sizeof *planner->parts) : NULL;
    for (int blocking = 0; planner->parts && blocking < 2; blocking++) {
        uint32_t most = blocking ? TLOG_MOST_CANDIDATES : TLOG_MOST_CANDIDATES / 2;
        for (uint32_t i = 0; i < patterns->count; i++) {
            struct tlog_pattern *pattern = patterns->all[i];
            if (pattern->blocking != blocking)
                continue;
            judge(pattern, patterns->cut_short, nanoseconds);
            if (pattern->outcome != TLOG_REFERENCE_NOT_CHOSEN || planner->candidate_count == most ||
                planner->part_count + pattern->part_count > TLOG_MOST_CANDIDATE_PARTS)
                continue;
            chosen[planner->candidate_count] = pattern;
            add_candidate(planner, pattern);
        }
    }
}

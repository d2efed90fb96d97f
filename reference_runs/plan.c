/* Each round starts from the job's costliest exchange that is not measured yet, its seed. Every
 * rank picks its own exchange that is most like the seed, and claims that exchange's messages and
 * collectives. Where two claims conflict, the rank with the lower priority switches to an exchange
 * that fits the other, and inherits its priority. In an SPMD program the first picks already fit.
 * The steps of the round follow from totals that all members of a message or collective see alike,
 * so a poor pick can lose a measurement, but never cause a hang. */
#include "reference_runs/plan.h"

#include <stdlib.h>

enum { NONE = -1, MOST_PASSES = 16 };

/* A priority holds, from its highest bits: that of the rank where it began, a count that goes down
 * with each rank that passes it on, and the rank that has it. So no two are equal. */
enum { RANK_BITS = 24, HOP_BITS = 8 };
#define RANK_MASK ((UINT64_C(1) << RANK_BITS) - 1)
#define ONE_HOP (RANK_MASK + 1)

/* Each rank votes after a pass, and the highest vote wins. */
enum vote { NOTHING_TO_MEASURE, READY, CHANGED, NO_TIME, NO_MEMORY };

/* This rank's parts with one key and direction, in the order of their candidates. */
struct tlog_channel {
    const struct tlog_part *first;
    const struct tlog_part *end;
};

/* How an exchange appears in the program. */
struct features {
    uint32_t position;
    uint32_t count;
    int32_t tag;
    uint32_t ordinal;
};

/* What one member says of a channel, and after the reduction what all do. */
struct tlog_claim {
    uint64_t key;
    uint64_t priority; /* the highest of the members whose pick has it; 0: none */
    uint64_t veto;     /* the highest of those whose pick does not */
    uint64_t balance;
    struct features features; /* these two are of the pick with that priority */
    uint16_t times;
    uint16_t tag; /* for the repetition, which the sender chooses */
    uint32_t members;
};

struct seed {
    uint64_t key;
    uint64_t cost; /* 0: there is none */
    uint64_t bytes;
    uint32_t position;
    int32_t rank;
};

struct pick {
    int candidate;
    uint64_t priority;
};

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint32_t distance(uint32_t a, uint32_t b)
{
    return a > b ? a - b : b - a;
}

static void combine_claims(void *total, const void *record)
{
    struct tlog_claim *sum = total;
    const struct tlog_claim *claim = record;
    /* Both ends of a message to oneself have one priority. */
    if (claim->priority > sum->priority ||
        (claim->priority == sum->priority && claim->times > sum->times)) {
        sum->priority = claim->priority;
        sum->features = claim->features;
        sum->times = claim->times;
    }
    sum->veto = larger(sum->veto, claim->veto);
    sum->balance += claim->balance;
    sum->tag += claim->tag;
    sum->members += claim->members;
}

static void combine_seeds(void *total, const void *record)
{
    struct seed *best = total;
    const struct seed *seed = record;
    if (seed->cost > best->cost || (seed->cost == best->cost && seed->rank < best->rank))
        *best = *seed;
}

static int compare_parts(const void *left, const void *right)
{
    const struct tlog_part *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->is_send != b->is_send)
        return a->is_send - b->is_send;
    return a->candidate != b->candidate ? a->candidate - b->candidate : a->index - b->index;
}

static bool find_channels(struct tlog_planner *planner)
{
    planner->channels = calloc(planner->part_count + 1, sizeof *planner->channels);
    planner->claims = calloc(planner->part_count + 1, sizeof *planner->claims);
    if (!planner->channels || !planner->claims)
        return false;
    if (planner->part_count > 0)
        qsort(planner->parts, planner->part_count, sizeof *planner->parts, compare_parts);
    for (uint32_t i = 0; i < planner->part_count; i++) {
        const struct tlog_part *part = &planner->parts[i];
        if (i == 0 || part[-1].key != part->key || part[-1].is_send != part->is_send)
            planner->channels[planner->channel_count++].first = part;
        planner->channels[planner->channel_count - 1].end = part + 1;
    }
    return true;
}

/* Returns how many of the channel's parts the candidate has. If none, `first` is another's. */
static uint16_t parts_in(const struct tlog_channel *channel, int candidate,
                         const struct tlog_part **first)
{
    uint16_t count = 0;
    *first = channel->first;
    for (const struct tlog_part *part = channel->first; part < channel->end; part++)
        if (part->candidate == candidate && count++ == 0)
            *first = part;
    return count;
}

static struct features features_of(const struct tlog_planner *planner, const struct tlog_part *part)
{
    const struct tlog_candidate *candidate = &planner->candidates[part->candidate];
    return (struct features){candidate->position, (uint32_t)candidate->count, part->tag,
                             part->ordinal};
}

static bool exchange_claims(struct tlog_planner *planner, struct pick pick)
{
    static const struct tlog_record_type type = {sizeof(struct tlog_claim), combine_claims};
    for (uint32_t i = 0; i < planner->channel_count; i++) {
        const struct tlog_part *part;
        uint16_t times = parts_in(&planner->channels[i], pick.candidate, &part);
        planner->claims[i] = (struct tlog_claim){.key = part->key,
                                                 .priority = times ? pick.priority : 0,
                                                 .veto = times ? 0 : pick.priority,
                                                 .balance = part->balance,
                                                 .features = features_of(planner, part),
                                                 .times = times,
                                                 .tag = part->is_send ? (uint16_t)i : 0,
                                                 .members = 1};
    }
    return tlog_reduce_by_key(planner->network, &type, planner->claims, planner->channel_count);
}

static bool has_all_members(const struct tlog_planner *planner, uint32_t channel)
{
    return planner->claims[channel].members == planner->channels[channel].first->members;
}

static void give_up(struct tlog_candidate *candidate)
{
    candidate->tried = candidate->lacks_partner = true;
}

static bool find_partners(struct tlog_planner *planner)
{
    bool succeeded = find_channels(planner);
    succeeded &= exchange_claims(planner, (struct pick){NONE, 0});
    for (uint32_t i = 0; succeeded && i < planner->channel_count; i++)
        for (const struct tlog_part *part = planner->channels[i].first;
             part < planner->channels[i].end && !has_all_members(planner, i); part++)
            give_up(&planner->candidates[part->candidate]);
    return succeeded;
}

static bool is_pending(const struct tlog_candidate *candidate)
{
    return candidate->wanted && !candidate->tried;
}

static int costliest_pending(const struct tlog_planner *planner)
{
    for (int i = 0; i < (int)planner->candidate_count; i++)
        if (is_pending(&planner->candidates[i]))
            return i;
    return NONE;
}

static bool find_seed(const struct tlog_planner *planner, struct seed *seed)
{
    static const struct tlog_record_type type = {sizeof *seed, combine_seeds};
    int own = costliest_pending(planner);
    *seed = (struct seed){.rank = planner->network->rank};
    if (own != NONE) {
        seed->cost = planner->candidates[own].cost + 1;
        seed->bytes = planner->candidates[own].bytes;
        seed->position = planner->candidates[own].position;
    }
    return tlog_reduce_by_key(planner->network, &type, seed, 1);
}

/* Other pairs, rows or columns of ranks exchange about as much at the same time. */
static struct pick pick_like(const struct tlog_planner *planner, const struct seed *seed)
{
    uint64_t rank = (uint64_t)planner->network->rank;
    bool is_seed = seed->rank == planner->network->rank;
    int best = is_seed ? costliest_pending(planner) : NONE;
    for (int i = 0; !is_seed && i < (int)planner->candidate_count; i++) {
        const struct tlog_candidate *candidate = &planner->candidates[i];
        if (is_pending(candidate) && candidate->bytes >= seed->bytes - seed->bytes / 2 &&
            candidate->bytes <= 2 * seed->bytes &&
            (best == NONE || distance(candidate->position, seed->position) <
                                 distance(planner->candidates[best].position, seed->position)))
            best = i;
    }
    /* Random, so that in a chain of ranks some outrank both neighbours, and their picks spread
     * quickly. */
    uint64_t origin =
        is_seed ? RANK_MASK + 1 : tlog_mix(tlog_mix(0, rank), planner->attempts) & RANK_MASK;
    uint64_t priority = ((origin + 1) << (HOP_BITS + RANK_BITS)) - ONE_HOP + rank;
    return (struct pick){best, best == NONE ? 0 : priority};
}

/* The candidate that most likely was the other side of the pick with that priority. */
static int best_answer(const struct tlog_planner *planner, uint64_t priority)
{
    uint64_t scores[TLOG_MOST_CANDIDATES] = {0};
    uint32_t position = 0;
    for (uint32_t i = 0; i < planner->channel_count; i++) {
        const struct tlog_claim *claim = &planner->claims[i];
        const struct tlog_channel *channel = &planner->channels[i];
        if (claim->priority != priority)
            continue;
        position = claim->features.position;
        uint32_t earlier = 0; /* of the same candidate */
        for (const struct tlog_part *part = channel->first; part < channel->end; part++) {
            earlier =
                part > channel->first && part[-1].candidate == part->candidate ? earlier + 1 : 0;
            struct features own = features_of(planner, part);
            if (earlier < claim->times)
                scores[part->candidate] += 16U + 8U * planner->candidates[part->candidate].wanted +
                                           4U * (own.ordinal == claim->features.ordinal) +
                                           2U * (own.tag == claim->features.tag) +
                                           (own.count == claim->features.count);
        }
    }
    int best = 0;
    for (int i = 1; i < (int)planner->candidate_count; i++)
        if (scores[i] > scores[best] ||
            (scores[i] == scores[best] &&
             distance(planner->candidates[i].position, position) <
                 distance(planner->candidates[best].position, position)))
            best = i;
    return best;
}

static struct pick follow_highest_claim(const struct tlog_planner *planner, struct pick pick)
{
    uint64_t highest = 0;
    for (uint32_t i = 0; i < planner->channel_count; i++)
        if (has_all_members(planner, i))
            highest = larger(highest, planner->claims[i].priority);
    uint64_t passed_on = (highest & ~RANK_MASK) - ONE_HOP + (uint64_t)planner->network->rank;
    if (highest == 0 || passed_on <= pick.priority)
        return pick;
    return (struct pick){best_answer(planner, highest), passed_on};
}

/* How often the channel is used in the round. All its members get the same answer. */
static uint32_t times_used(const struct tlog_planner *planner, uint32_t channel)
{
    const struct tlog_claim *claim = &planner->claims[channel];
    bool is_sound = has_all_members(planner, channel) && claim->balance == 0;
    return is_sound && claim->priority > claim->veto ? claim->times : 0;
}

/* A rank may do more than its pick, for a peer of higher priority, or less. */
static bool list_steps(struct tlog_planner *planner, int picked)
{
    size_t count = 0;
    for (uint32_t i = 0; i < planner->channel_count; i++)
        count += times_used(planner, i);
    struct tlog_round_plan *round = &planner->round;
    free(round->steps);
    *round = (struct tlog_round_plan){calloc(count + 1, sizeof *round->steps), 0, NONE};
    bool is_whole = picked != NONE && planner->candidates[picked].wanted;
    for (uint32_t i = 0; round->steps && i < planner->channel_count; i++) {
        const struct tlog_part *first;
        uint32_t own = parts_in(&planner->channels[i], picked, &first);
        is_whole &= own == times_used(planner, i);
        for (uint32_t time = 0; time < times_used(planner, i); time++) {
            const struct tlog_part *part = time < own ? first + time : first;
            round->steps[round->step_count++] =
                (struct tlog_step){part->key, part->candidate, part->index, planner->claims[i].tag};
        }
    }
    round->measured = is_whole ? picked : NONE;
    return round->steps != NULL;
}

/* Whether all members have picked a collective, yet disagree on its counts. */
static bool has_wrong_counts(const struct tlog_planner *planner)
{
    for (uint32_t i = 0; i < planner->channel_count; i++) {
        const struct tlog_claim *claim = &planner->claims[i];
        if (claim->priority != 0 && claim->veto == 0 && claim->balance != 0)
            return true;
    }
    return false;
}

static enum vote plan_around(struct tlog_planner *planner, const struct seed *seed)
{
    struct pick pick = pick_like(planner, seed);
    enum vote agreed;
    for (int pass = 1;; pass++) {
        bool succeeded = exchange_claims(planner, pick) && list_steps(planner, pick.candidate);
        struct pick next =
            succeeded && pass < MOST_PASSES ? follow_highest_claim(planner, pick) : pick;
        agreed = (enum vote)planner->network->max(!succeeded                         ? NO_MEMORY
                                                  : !planner->has_time()             ? NO_TIME
                                                  : next.candidate != pick.candidate ? CHANGED
                                                  : planner->round.measured != NONE
                                                      ? READY
                                                      : NOTHING_TO_MEASURE);
        if (agreed != CHANGED)
            break;
        pick = next;
    }
    if (agreed > READY || pick.candidate == NONE)
        return agreed;
    if (planner->round.measured != NONE)
        planner->candidates[pick.candidate].tried = true;
    else if (seed->rank == planner->network->rank || has_wrong_counts(planner))
        give_up(&planner->candidates[pick.candidate]);
    return agreed;
}

enum tlog_reference_outcome tlog_plan_round(struct tlog_planner *planner)
{
    bool succeeded = planner->attempts > 0 || find_partners(planner);
    while (planner->attempts++ < TLOG_MOST_ROUNDS) {
        struct seed seed;
        succeeded &= find_seed(planner, &seed);
        enum vote agreed = (enum vote)planner->network->max(!succeeded             ? NO_MEMORY
                                                            : !planner->has_time() ? NO_TIME
                                                                                   : READY);
        if (agreed != NO_MEMORY && seed.cost == 0)
            break;
        if (agreed == READY)
            agreed = plan_around(planner, &seed);
        if (agreed != NOTHING_TO_MEASURE)
            return agreed == READY     ? TLOG_REFERENCE_MEASURED
                   : agreed == NO_TIME ? TLOG_REFERENCE_NO_TIME
                                       : TLOG_REFERENCE_NO_MEMORY;
    }
    return TLOG_REFERENCE_NOT_CHOSEN;
}

void tlog_planner_free(struct tlog_planner *planner)
{
    free(planner->parts);
    free(planner->round.steps);
    free(planner->channels);
    free(planner->claims);
}

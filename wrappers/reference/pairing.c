/* Grows a round from one pattern: each part draws in the peer's pattern that answers it. */
#include "wrappers/reference/planner.h"

#include <stdlib.h>
#include <string.h>

struct tlog_member_offer {
    uint64_t key;
    uint32_t rank;
};

struct choice {
    int pattern;
    uint32_t part; /* in the offer */
};

static int by_key(const void *left, const void *right)
{
    const struct tlog_member_offer *a = left;
    const struct tlog_member_offer *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static size_t list_collectives(const struct tlog_planner *planner, struct tlog_member_offer *list)
{
    size_t count = 0;
    for (uint32_t rank = 0; rank < planner->ranks; rank++) {
        const struct tlog_player *player = &planner->players[rank];
        for (uint32_t p = 0; p < player->pattern_count; p++) {
            const struct tlog_offered_part *parts = &player->parts[player->patterns[p].first_part];
            for (uint32_t i = 0; i < player->patterns[p].part_count; i++) {
                if (parts[i].kind == TLOG_OFFER_COLLECTIVE && list)
                    list[count] = (struct tlog_member_offer){parts[i].key, rank};
                count += parts[i].kind == TLOG_OFFER_COLLECTIVE;
            }
        }
    }
    return count;
}

void tlog_index_collectives(struct tlog_planner *planner)
{
    planner->members = malloc((list_collectives(planner, NULL) + 1) * sizeof *planner->members);
    if (!planner->members) {
        planner->out_of_memory = true;
        return;
    }
    planner->member_count = list_collectives(planner, planner->members);
    qsort(planner->members, planner->member_count, sizeof *planner->members, by_key);
}

static void add_step(struct tlog_planner *planner, uint32_t rank, struct choice choice,
                     uint32_t number)
{
    struct tlog_player *player = &planner->players[rank];
    if (player->orders->step_count == player->step_capacity) {
        uint32_t capacity = 2 * player->step_capacity + 8;
        struct tlog_orders *grown =
            realloc(player->orders, sizeof *grown + capacity * sizeof(struct tlog_step));
        if (!grown) {
            planner->out_of_memory = true;
            return;
        }
        player->orders = grown;
        player->step_capacity = capacity;
    }
    uint32_t part = choice.part - player->patterns[choice.pattern].first_part;
    ((struct tlog_step *)(player->orders + 1))[player->orders->step_count++] = (struct tlog_step){
        (uint16_t)planner->round, (uint16_t)choice.pattern, (uint16_t)part, 0, number};
    if (choice.pattern == player->pattern && !player->paired[choice.part])
        player->paired[choice.part] = true;
    else
        player->altered = true;
}

static void enlist(struct tlog_planner *planner, uint32_t rank, int pattern)
{
    struct tlog_player *player = &planner->players[rank];
    player->pattern = pattern;
    player->steps_before = player->orders->step_count;
    planner->queue[planner->queued++] = rank;
}

static bool answers(const struct tlog_offered_part *other, const struct tlog_offered_part *part,
                    uint32_t rank)
{
    if (part->kind == TLOG_OFFER_COLLECTIVE)
        return other->kind == part->kind && other->key == part->key;
    return other->kind == 1 - part->kind && other->key == part->key && other->peer == (int32_t)rank;
}

/* The part of a peer that most likely answered a part of `rank` in the program. A free part of the
 * pattern that the peer plays comes before all others. */
static struct choice find_answer(const struct tlog_planner *planner, uint32_t rank,
                                 const struct tlog_offered_part *part, uint32_t peer)
{
    const struct tlog_player *asking = &planner->players[rank];
    const struct tlog_player *player = &planner->players[peer];
    struct choice best = {TLOG_NO_PATTERN, 0};
    int best_score = -1;
    for (int p = 0; p < (int)player->pattern_count; p++) {
        const struct tlog_offered_pattern *pattern = &player->patterns[p];
        for (uint32_t i = pattern->first_part; i < pattern->first_part + pattern->part_count; i++) {
            const struct tlog_offered_part *other = &player->parts[i];
            if (!answers(other, part, rank))
                continue;
            int score = 32 * (p == player->pattern && !player->paired[i]) + 16 * pattern->wanted +
                        8 * (other->ordinal == part->ordinal) + 4 * (other->tag == part->tag) +
                        2 * (pattern->count == asking->patterns[asking->pattern].count) +
                        !tlog_was_tried(player, p);
            if (score > best_score) {
                best_score = score;
                best = (struct choice){p, i};
            }
        }
    }
    return best;
}

static bool is_free(const struct tlog_player *player, struct choice choice)
{
    return choice.pattern == player->pattern && !player->paired[choice.part];
}

static bool pair_message(struct tlog_planner *planner, uint32_t rank, struct choice own)
{
    const struct tlog_offered_part *part = &planner->players[rank].parts[own.part];
    uint32_t peer = (uint32_t)part->peer;
    if (peer >= planner->ranks)
        return false;
    struct tlog_player *other = &planner->players[peer];
    struct tlog_player *sender = part->kind == TLOG_OFFER_SEND ? &planner->players[rank] : other;
    struct choice answer = find_answer(planner, rank, part, peer);
    if (answer.pattern == TLOG_NO_PATTERN || other->settled || sender->tags > TLOG_MOST_TAG)
        return false;
    if (other->pattern == TLOG_NO_PATTERN)
        enlist(planner, peer, answer.pattern);
    if (peer == rank && !is_free(other, answer))
        return false;
    uint32_t tag = sender->tags++;
    add_step(planner, rank, own, tag);
    add_step(planner, peer, answer, tag);
    return true;
}

static size_t first_member(const struct tlog_planner *planner, uint64_t key)
{
    size_t low = 0;
    for (size_t high = planner->member_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (planner->members[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Checks that all members can join a collective, or makes them join. */
static bool join_members(struct tlog_planner *planner, uint32_t rank, struct choice own, bool join)
{
    const struct tlog_offered_part *part = &planner->players[rank].parts[own.part];
    size_t first = first_member(planner, part->key);
    uint64_t balance = 0;
    int32_t members = 0;
    for (size_t i = first; i < planner->member_count && planner->members[i].key == part->key; i++) {
        uint32_t member = planner->members[i].rank;
        if (i > first && member == planner->members[i - 1].rank)
            continue;
        struct tlog_player *player = &planner->players[member];
        struct choice answer = member == rank ? own : find_answer(planner, rank, part, member);
        if (player->settled)
            return false;
        balance += player->parts[answer.part].balance;
        members++;
        if (join && player->pattern == TLOG_NO_PATTERN)
            enlist(planner, member, answer.pattern);
        if (join)
            add_step(planner, member, answer, planner->collectives);
    }
    planner->collectives += join;
    return members == part->peer && balance == 0;
}

/* Returns whether every part of the rank's pattern found its answer. */
static bool settle(struct tlog_planner *planner, uint32_t rank)
{
    struct tlog_player *player = &planner->players[rank];
    const struct tlog_offered_pattern *pattern = &player->patterns[player->pattern];
    for (uint32_t i = pattern->first_part; i < pattern->first_part + pattern->part_count; i++) {
        struct choice own = {player->pattern, i};
        if (player->paired[i])
            continue;
        bool paired =
            player->parts[i].kind != TLOG_OFFER_COLLECTIVE
                ? pair_message(planner, rank, own)
                : join_members(planner, rank, own, false) && join_members(planner, rank, own, true);
        player->altered |= !paired;
    }
    player->settled = true;
    return !player->altered;
}

void tlog_dismiss_players(struct tlog_planner *planner, uint32_t first)
{
    while (planner->queued > first) {
        struct tlog_player *player = &planner->players[planner->queue[--planner->queued]];
        const struct tlog_offered_pattern *pattern = &player->patterns[player->pattern];
        memset(player->paired + pattern->first_part, 0, pattern->part_count);
        player->pattern = TLOG_NO_PATTERN;
        player->settled = player->altered = false;
        player->tags = 0;
    }
}

bool tlog_add_to_round(struct tlog_planner *planner, uint32_t rank, int pattern)
{
    uint32_t first = planner->queued;
    enlist(planner, rank, pattern);
    bool succeeded = settle(planner, rank);
    for (uint32_t i = first + 1; i < planner->queued && succeeded; i++) {
        settle(planner, planner->queue[i]);
        succeeded = planner->has_time();
    }
    if (!succeeded) {
        for (uint32_t i = first; i < planner->queued; i++) {
            struct tlog_player *player = &planner->players[planner->queue[i]];
            player->orders->step_count = player->steps_before;
        }
        tlog_dismiss_players(planner, first);
    }
    return succeeded;
}

#include "wrappers/reference/planner.h"

#include <stdlib.h>

/* Each failure costs a search through the ranks. */
#define MOST_FAILED_SEEDS 4096

static void mark_tried(struct tlog_player *player, int pattern)
{
    player->tried[pattern / 64] |= UINT64_C(1) << (pattern % 64);
}

/* The costliest pattern that is still to be measured, of those with a size in the range. */
static int next_wanted(const struct tlog_player *player, uint64_t least, uint64_t most)
{
    for (int p = 0; p < (int)player->pattern_count; p++) {
        const struct tlog_offered_pattern *pattern = &player->patterns[p];
        if (pattern->wanted && !tlog_was_tried(player, p) && pattern->bytes >= least &&
            pattern->bytes <= most)
            return p;
    }
    return TLOG_NO_PATTERN;
}

static int find_seed(const struct tlog_planner *planner, uint32_t *seed_rank)
{
    int seed = TLOG_NO_PATTERN;
    uint64_t cost = 0;
    for (uint32_t rank = 0; rank < planner->ranks; rank++) {
        const struct tlog_player *player = &planner->players[rank];
        int pattern = next_wanted(player, 0, UINT64_MAX);
        if (pattern == TLOG_NO_PATTERN)
            continue;
        if (seed == TLOG_NO_PATTERN || player->patterns[pattern].cost > cost) {
            seed = pattern;
            cost = player->patterns[pattern].cost;
            *seed_rank = rank;
        }
    }
    return seed;
}

/* Other pairs, rows or columns of ranks exchange about as much at the same time. */
static void add_companions(struct tlog_planner *planner, uint64_t bytes)
{
    for (uint32_t rank = 0; rank < planner->ranks; rank++) {
        const struct tlog_player *player = &planner->players[rank];
        if (player->pattern != TLOG_NO_PATTERN)
            continue;
        int pattern = next_wanted(player, bytes - bytes / 2, bytes + bytes);
        if (pattern != TLOG_NO_PATTERN && planner->has_time())
            tlog_add_to_round(planner, rank, pattern);
    }
}

static void close_round(struct tlog_planner *planner)
{
    for (uint32_t i = 0; i < planner->queued; i++) {
        struct tlog_player *player = &planner->players[planner->queue[i]];
        if (player->altered || !player->patterns[player->pattern].wanted)
            continue;
        mark_tried(player, player->pattern);
        struct tlog_step *steps = (struct tlog_step *)(player->orders + 1);
        for (uint32_t step = player->steps_before; step < player->orders->step_count; step++)
            steps[step].measured = true;
    }
    tlog_dismiss_players(planner, 0);
    planner->round++;
}

static void plan_rounds(struct tlog_planner *planner)
{
    uint32_t failures = 0;
    while (planner->round < TLOG_MOST_ROUNDS && failures < MOST_FAILED_SEEDS &&
           !planner->out_of_memory && planner->has_time()) {
        uint32_t rank = 0;
        int seed = find_seed(planner, &rank);
        if (seed == TLOG_NO_PATTERN)
            return;
        struct tlog_player *player = &planner->players[rank];
        mark_tried(player, seed);
        if (tlog_add_to_round(planner, rank, seed)) {
            add_companions(planner, player->patterns[seed].bytes);
            close_round(planner);
        } else if (planner->has_time()) {
            player->orders->outcomes[seed] = TLOG_REFERENCE_NO_PARTNER;
            failures++;
        }
    }
}

static void explain_the_rest(struct tlog_planner *planner, enum tlog_reference_outcome outcome)
{
    for (uint32_t rank = 0; rank < planner->ranks; rank++) {
        uint8_t *outcomes = planner->players[rank].orders->outcomes;
        for (int p = 0; p < TLOG_MOST_OFFERED; p++)
            if (outcomes[p] != TLOG_REFERENCE_NO_PARTNER)
                outcomes[p] = outcome;
    }
}

static bool seat_players(struct tlog_planner *planner, const struct tlog_offer *const *offers)
{
    for (uint32_t rank = 0; rank < planner->ranks; rank++) {
        struct tlog_player *player = &planner->players[rank];
        player->patterns = tlog_offer_patterns(offers[rank]);
        player->parts = tlog_offer_parts(offers[rank]);
        player->pattern_count = offers[rank]->pattern_count;
        player->pattern = TLOG_NO_PATTERN;
        player->paired = calloc(offers[rank]->part_count + 1U, 1);
        player->orders = calloc(1, sizeof *player->orders);
        if (!player->paired || !player->orders)
            return false;
    }
    return true;
}

bool tlog_plan(const struct tlog_offer *const *offers, uint32_t ranks, struct tlog_orders **orders,
               bool (*has_time)(void))
{
    struct tlog_planner planner = {.ranks = ranks, .has_time = has_time};
    planner.players = calloc(ranks, sizeof *planner.players);
    planner.queue = calloc(ranks, sizeof *planner.queue);
    planner.out_of_memory = !planner.players || !planner.queue || !seat_players(&planner, offers);
    if (!planner.out_of_memory) {
        bool can_time = tlog_plan_hosts(&planner, offers);
        tlog_index_collectives(&planner);
        if (can_time)
            plan_rounds(&planner);
        explain_the_rest(&planner, !can_time    ? TLOG_REFERENCE_CROWDED
                                   : has_time() ? TLOG_REFERENCE_NOT_CHOSEN
                                                : TLOG_REFERENCE_NO_TIME);
    }
    for (uint32_t rank = 0; planner.players && rank < ranks; rank++) {
        struct tlog_player *player = &planner.players[rank];
        free(player->paired);
        if (planner.out_of_memory) {
            free(player->orders);
            continue;
        }
        player->orders->rounds = planner.round;
        orders[rank] = player->orders;
    }
    free(planner.players);
    free(planner.queue);
    free(planner.members);
    return !planner.out_of_memory;
}

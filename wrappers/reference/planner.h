/* The state that the parts of the planner share. */
#ifndef TLOG_REFERENCE_PLANNER_H
#define TLOG_REFERENCE_PLANNER_H

#include "wrappers/reference/plan.h"

#define TLOG_NO_PATTERN (-1)

/* A rank in the round that is being planned. */
struct tlog_player {
    const struct tlog_offered_pattern *patterns;
    const struct tlog_offered_part *parts;
    uint32_t pattern_count;
    uint8_t *paired; /* by part of the offer */
    uint64_t tried[TLOG_MOST_OFFERED / 64];
    int pattern;  /* that it plays, or TLOG_NO_PATTERN */
    bool settled; /* all its parts have been dealt with */
    bool altered; /* it does more or less than its pattern */
    uint32_t tags;
    uint32_t steps_before; /* this round */
    uint32_t step_capacity;
    struct tlog_orders *orders;
};

struct tlog_planner {
    struct tlog_player *players;
    uint32_t ranks;
    uint32_t *queue; /* the ranks that play in this round */
    uint32_t queued;
    uint32_t round;
    uint32_t collectives;
    bool (*has_time)(void);
    bool out_of_memory;
    struct tlog_member_offer *members; /* every offered collective, by key */
    size_t member_count;
};

static inline bool tlog_was_tried(const struct tlog_player *player, int pattern)
{
    return player->tried[pattern / 64] >> (pattern % 64) & 1;
}

/* Sets what the orders say about the host. Returns whether timing means anything at all. */
bool tlog_plan_hosts(struct tlog_planner *planner, const struct tlog_offer *const *offers);

void tlog_index_collectives(struct tlog_planner *planner);

/* Adds a pattern to the round, with all that it needs from ranks that do not play yet. If that
 * fails or the time runs out, it leaves the round as it was. */
bool tlog_add_to_round(struct tlog_planner *planner, uint32_t rank, int pattern);
/* Takes the ranks from `first` on out of the queue. Their steps stay. */
void tlog_dismiss_players(struct tlog_planner *planner, uint32_t first);

#endif

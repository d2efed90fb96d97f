/* Rank 0 turns the patterns that the ranks offer into rounds in which every send has its receive
 * and every collective all its members, so that no round can hang. It needs no MPI. */
#ifndef TLOG_REFERENCE_PLAN_H
#define TLOG_REFERENCE_PLAN_H

#include "libtrace/format/references.h"

#define TLOG_MOST_ROUNDS 48
#define TLOG_MOST_OFFERED 128 /* patterns of a rank */
#define TLOG_MOST_TAG 32000   /* every MPI library has 32767 */

enum tlog_offer_kind { TLOG_OFFER_SEND, TLOG_OFFER_RECEIVE, TLOG_OFFER_COLLECTIVE };

struct tlog_offered_part {
    uint64_t key;     /* a message's bytes; equal in the members of a collective */
    uint64_t balance; /* adds up to 0 over the members of a collective, if their counts fit */
    int32_t peer;     /* a collective's number of members */
    int32_t tag;
    uint32_t ordinal;
    uint32_t kind;
};

struct tlog_offered_pattern {
    uint64_t cost;
    uint64_t count;
    uint64_t bytes;
    uint32_t first_part;
    uint16_t part_count;
    uint16_t wanted; /* 0: it only serves to answer others */
};

/* Followed by its patterns, the costliest first, then by their parts. */
struct tlog_offer {
    uint64_t host;
    uint64_t cores[16]; /* that the rank may use, as bits */
    int16_t core;       /* that it is on, or -1 */
    uint16_t threads;   /* that keep a core busy during the runs */
    uint16_t pattern_count;
    uint16_t part_count;
};

/* In a round, a rank starts its steps in their order, and waits for all. */
struct tlog_step {
    uint16_t round;
    uint16_t pattern;
    uint16_t part;
    uint16_t measured; /* the round's steps are this pattern, whole and alone */
    uint32_t number;   /* a message's tag; collectives ascend in it, alike in all members */
};

/* Followed by the rank's steps, by round. */
struct tlog_orders {
    uint32_t rounds;
    uint32_t step_count;
    uint32_t host_ranks;
    int32_t core;                        /* to stay on, or -1 */
    uint32_t shares_cores;               /* so a waiting rank must give its core away */
    uint8_t outcomes[TLOG_MOST_OFFERED]; /* of the patterns that no round measures */
};

/* Takes each rank's offer, and gives each rank's orders, to be freed. `has_time` ends the planning
 * early. Returns false without memory. */
bool tlog_plan(const struct tlog_offer *const *offers, uint32_t ranks, struct tlog_orders **orders,
               bool (*has_time)(void));

static inline const struct tlog_offered_pattern *tlog_offer_patterns(const struct tlog_offer *offer)
{
    return (const struct tlog_offered_pattern *)(offer + 1);
}

static inline const struct tlog_offered_part *tlog_offer_parts(const struct tlog_offer *offer)
{
    return (const struct tlog_offered_part *)(tlog_offer_patterns(offer) + offer->pattern_count);
}

static inline size_t tlog_orders_size(const struct tlog_orders *orders)
{
    return sizeof *orders + orders->step_count * sizeof(struct tlog_step);
}

#endif

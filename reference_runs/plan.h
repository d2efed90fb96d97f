/* The ranks plan one round after another, in which every send has its receive and every collective
 * all its members, so that no round can hang. Each rank knows only its own exchanges. */
#ifndef TLOG_REFERENCE_PLAN_H
#define TLOG_REFERENCE_PLAN_H

#include "libtrace/format/references.h"
#include "reference_runs/by_key.h"

#define TLOG_MOST_ROUNDS 48
#define TLOG_MOST_CANDIDATES 128
#define TLOG_MOST_CANDIDATE_PARTS 8192 /* each may need a tag, and every MPI has 32767 */

/* A send, a receive or a collective. */
struct tlog_part {
    uint64_t key;     /* equal in a send and its receive, and in the members of a collective */
    uint64_t balance; /* adds up to 0 over the members of a collective, if their counts fit */
    uint32_t members; /* 2 for a message */
    /* These two, from the program's first instance, help to find the peer's side of it. */
    int32_t tag;
    uint32_t ordinal;
    uint16_t candidate;
    uint16_t index; /* in the candidate */
    bool is_send;
};

/* An exchange that this rank can repeat. */
struct tlog_candidate {
    uint64_t cost;
    uint64_t count;
    uint64_t bytes;
    uint32_t position; /* of its first instance, among the calls that completed requests */
    bool wanted;       /* else it is a blocking call, which only serves the exchanges of peers */
    bool tried;        /* by the planner, which also sets the next */
    bool lacks_partner;
};

struct tlog_step {
    uint64_t key;
    uint16_t candidate;
    uint16_t part;
    uint32_t tag; /* of a message */
};

/* What this rank does in a round. */
struct tlog_round_plan {
    struct tlog_step *steps;
    uint32_t step_count;
    int measured; /* the candidate that the steps make up, whole and alone; or -1 */
};

struct tlog_planner {
    const struct tlog_network *network;
    bool (*has_time)(void);
    struct tlog_candidate candidates[TLOG_MOST_CANDIDATES]; /* the costliest first */
    uint32_t candidate_count;
    struct tlog_part *parts; /* of all candidates, from malloc */
    uint32_t part_count;

    /* The rest starts as zeros. */
    struct tlog_round_plan round;
    uint32_t attempts;
    struct tlog_channel *channels;
    struct tlog_claim *claims; /* one for each channel */
    uint32_t channel_count;
};

/* Collective; all ranks return the same. With MEASURED, `round` is to be run. Anything else ends
 * the planning, and is the outcome of the candidates that remain. */
enum tlog_reference_outcome tlog_plan_round(struct tlog_planner *planner);
void tlog_planner_free(struct tlog_planner *planner);

static inline uint64_t tlog_message_key(int32_t sender, int32_t receiver, uint64_t bytes)
{
    return tlog_mix(tlog_mix(0, tlog_pair(sender, receiver)), bytes);
}

#endif

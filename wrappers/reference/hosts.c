/* Counts the ranks and cores of each host. */
#include "wrappers/reference/planner.h"

#include <stdlib.h>

/* With more, a repetition measures the scheduler, and setting one up can outlast the time limit. */
#define MOST_RANKS_A_CORE 4
#define CORE_WORDS (sizeof((struct tlog_offer *)0)->cores / sizeof(uint64_t))

struct seat {
    uint64_t host;
    uint32_t rank;
};

static int by_host(const void *left, const void *right)
{
    const struct seat *a = left;
    const struct seat *b = right;
    return (a->host > b->host) - (a->host < b->host);
}

static bool take_core(uint64_t *taken, const struct tlog_offer *offer, int core)
{
    if (core < 0 || core >= (int)(64 * CORE_WORDS) ||
        !((offer->cores[core / 64] & ~taken[core / 64]) >> (core % 64) & 1))
        return false;
    taken[core / 64] |= UINT64_C(1) << (core % 64);
    return true;
}

/* Unbound ranks that wake each other tend to land on one core, where they would take turns and
 * give a reference many times too high. Each keeps its core, unless another is on it. */
static void spread(struct tlog_planner *planner, const struct tlog_offer *const *offers,
                   const struct seat *seats, uint32_t ranks)
{
    uint64_t taken[CORE_WORDS] = {0};
    for (uint32_t i = 0; i < ranks; i++) {
        const struct tlog_offer *offer = offers[seats[i].rank];
        if (take_core(taken, offer, offer->core))
            planner->players[seats[i].rank].orders->core = offer->core;
    }
    for (uint32_t i = 0; i < ranks; i++) {
        struct tlog_orders *orders = planner->players[seats[i].rank].orders;
        for (int core = 0; orders->core < 0 && core < (int)(64 * CORE_WORDS); core++)
            if (take_core(taken, offers[seats[i].rank], core))
                orders->core = core;
    }
}

static bool plan_host(struct tlog_planner *planner, const struct tlog_offer *const *offers,
                      const struct seat *seats, uint32_t ranks)
{
    uint32_t cores = 0;
    for (size_t word = 0; word < CORE_WORDS; word++) {
        uint64_t used = 0;
        for (uint32_t i = 0; i < ranks; i++)
            used |= offers[seats[i].rank]->cores[word];
        cores += (uint32_t)__builtin_popcountll(used);
    }
    uint32_t threads = 0;
    for (uint32_t i = 0; i < ranks; i++)
        threads += offers[seats[i].rank]->threads;
    for (uint32_t i = 0; i < ranks; i++) {
        struct tlog_orders *orders = planner->players[seats[i].rank].orders;
        orders->host_ranks = ranks;
        orders->shares_cores = threads > cores;
        orders->core = -1;
    }
    if (ranks <= cores)
        spread(planner, offers, seats, ranks);
    return ranks <= MOST_RANKS_A_CORE * cores;
}

bool tlog_plan_hosts(struct tlog_planner *planner, const struct tlog_offer *const *offers)
{
    struct seat *seats = malloc(planner->ranks * sizeof *seats);
    if (!seats) {
        planner->out_of_memory = true;
        return false;
    }
    for (uint32_t rank = 0; rank < planner->ranks; rank++)
        seats[rank] = (struct seat){offers[rank]->host, rank};
    qsort(seats, planner->ranks, sizeof *seats, by_host);
    bool can_time = true;
    for (uint32_t first = 0, end = 0; first < planner->ranks; first = end) {
        while (end < planner->ranks && seats[end].host == seats[first].host)
            end++;
        can_time &= plan_host(planner, offers, seats + first, end - first);
    }
    free(seats);
    return can_time;
}

#include "wrappers/reference/runs.h"

#include "libtrace/record/clock.h"
#include "wrappers/job_comm.h"
#include "wrappers/reference/logs.h"
#include "wrappers/reference/parcels.h"
#include "wrappers/reference/results.h"
#include "wrappers/reference/round.h"
#include "wrappers/reference/scratch.h"
#include "wrappers/request_table.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define SECOND UINT64_C(1000000000)

/* 2 % of the run, from 1 to 10 s. */
static uint64_t time_allowed(void)
{
    const struct tlog_rank_file *facts = &tlog_run.facts;
    uint64_t share = (facts->last_pair.nanoseconds - facts->first_pair.nanoseconds) / 50;
    if (facts->last_pair.nanoseconds < facts->first_pair.nanoseconds || share < SECOND)
        return SECOND;
    return share < 10 * SECOND ? share : 10 * SECOND;
}

static uint64_t planning_deadline;

static bool has_time_to_plan(void)
{
    return tlog_clock_monotonic() < planning_deadline;
}

/* Replaces the offers with the orders; on failure, with no data. */
static void plan(struct tlog_parcels *parcels)
{
    uint32_t ranks = (uint32_t)tlog_job_ranks()->size;
    const struct tlog_offer **offers = calloc(ranks, sizeof(struct tlog_offer *));
    struct tlog_orders **orders = calloc(ranks, sizeof(struct tlog_orders *));
    for (uint32_t rank = 0; offers && rank < ranks; rank++)
        offers[rank] = (const void *)(parcels->data + parcels->offsets[rank]);
    bool planned = offers && orders && tlog_plan(offers, ranks, orders, has_time_to_plan);
    free(parcels->data);
    parcels->data = NULL;
    for (uint32_t rank = 0; planned && rank < ranks; rank++)
        parcels->sizes[rank] = (int)tlog_orders_size(orders[rank]);
    bool has_room = planned && tlog_parcels_allocate(parcels);
    for (uint32_t rank = 0; planned && rank < ranks; rank++) {
        if (has_room)
            memcpy(parcels->data + parcels->offsets[rank], orders[rank], parcels->sizes[rank]);
        free(orders[rank]);
    }
    free(offers);
    free(orders);
}

static struct tlog_orders *get_orders(const struct tlog_own_offer *own)
{
    struct tlog_parcels parcels;
    struct tlog_orders *orders = NULL;
    if (tlog_gather_parcels(own->offer, own->size, &parcels)) {
        if (tlog_job_ranks()->rank == 0)
            plan(&parcels);
        orders = tlog_scatter_parcels(&parcels);
    }
    tlog_parcels_free(&parcels);
    return orders;
}

static void keep_outcome(struct tlog_pattern *pattern, enum tlog_reference_outcome outcome,
                         uint64_t reference)
{
    bool was_measured = pattern->outcome == TLOG_REFERENCE_MEASURED;
    if (was_measured && (outcome != TLOG_REFERENCE_MEASURED || reference >= pattern->reference))
        return;
    pattern->outcome = outcome;
    pattern->reference = reference;
}

static void follow(const struct tlog_orders *orders, struct tlog_own_offer *own, uint64_t deadline)
{
    for (uint32_t i = 0; i < own->offer->pattern_count; i++)
        own->patterns[i]->outcome = orders->outcomes[i];
    struct tlog_limits limits = {deadline, tlog_free_memory() / 10 / orders->host_ranks,
                                 orders->shares_cores};
    const struct tlog_step *steps = (const void *)(orders + 1);
    bool has_time = true;
    for (uint32_t round = 0, first = 0, end = 0; round < orders->rounds; round++, first = end) {
        while (end < orders->step_count && steps[end].round == round)
            end++;
        uint64_t reference = 0;
        enum tlog_reference_outcome outcome =
            has_time ? tlog_run_round(own, steps + first, end - first, &limits, &reference)
                     : TLOG_REFERENCE_NO_TIME;
        if (end > first && steps[first].measured)
            keep_outcome(own->patterns[steps[first].pattern], outcome, reference);
        if (has_time && outcome == TLOG_REFERENCE_NO_TIME)
            has_time = !tlog_job_max(tlog_clock_monotonic() > deadline);
    }
}

/* Returns whether it has changed the thread's cores from those in `before`. */
static bool stay_on(int core, cpu_set_t *before)
{
    if (core < 0 || sched_getaffinity(0, sizeof *before, before) != 0)
        return false;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

void tlog_run_references(void)
{
    enum { NOT_NEEDED, NEEDED, REFUSED };
    int wish = !tlog_run.settings.reference ? REFUSED
               : tlog_requests_were_made()  ? NEEDED
                                            : NOT_NEEDED;
    if (tlog_job_max(wish) != NEEDED)
        return;

    /* The last fifth of the time is for repetitions that take longer than expected. */
    uint64_t began = tlog_clock_monotonic();
    uint64_t allowed = time_allowed();
    planning_deadline = began + allowed * 6 / 10;
    uint64_t deadline = began + allowed * 8 / 10;

    struct tlog_patterns *patterns = tlog_find_patterns(began + allowed * 4 / 10);
    struct tlog_own_offer own = {0};
    tlog_make_offer(patterns, allowed / 2, &own);
    struct tlog_orders *orders = get_orders(&own);
    if (orders) {
        cpu_set_t cores;
        bool is_bound = stay_on(orders->core, &cores);
        follow(orders, &own, deadline);
        if (is_bound)
            sched_setaffinity(0, sizeof cores, &cores);
        tlog_write_results(patterns, began);
    }
    free(orders);
    free(own.offer);
    tlog_patterns_free(patterns);
}

#include "reference_runs/runs.h"

#include "libtrace/record/clock.h"
#include "reference_runs/hosts.h"
#include "reference_runs/logs.h"
#include "reference_runs/results.h"
#include "reference_runs/round.h"
#include "reference_runs/scratch.h"
#include "wrappers/mpi_state/job_comm.h"
#include "wrappers/mpi_state/request_table.h"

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

static uint64_t deadline;

static bool has_time(void)
{
    return tlog_clock_monotonic() < deadline;
}

static struct tlog_placement own_placement(void)
{
    struct tlog_placement own = {
        .host = tlog_mix_bytes(0, tlog_run.facts.host, strlen(tlog_run.facts.host)),
        .threads = 1 + tlog_run.facts.progress_thread,
        .core = sched_getcpu()};
    cpu_set_t cores;
    static_assert(sizeof cores >= sizeof own.cores, "the set has a bit for each of these cores");
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        memcpy(own.cores, &cores, sizeof own.cores);
    else
        memset(own.cores, 0xff, sizeof own.cores);
    return own;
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

/* Returns the outcome of the candidates that got no round. */
static enum tlog_reference_outcome run_rounds(struct tlog_planner *planner,
                                              struct tlog_pattern *const *candidates)
{
    struct tlog_placement placement = own_placement();
    enum tlog_reference_outcome planned = tlog_place_ranks(planner->network, &placement);
    if (planned != TLOG_REFERENCE_MEASURED)
        return planned;
    struct tlog_limits limits = {deadline, tlog_free_memory() / 10 / placement.host_ranks,
                                 placement.shares_cores};
    cpu_set_t cores;
    bool is_bound = stay_on(placement.core, &cores);
    while ((planned = tlog_plan_round(planner)) == TLOG_REFERENCE_MEASURED) {
        uint64_t reference = 0;
        enum tlog_reference_outcome outcome =
            tlog_run_round(candidates, &planner->round, &limits, &reference);
        if (planner->round.measured >= 0)
            keep_outcome(candidates[planner->round.measured], outcome, reference);
    }
    if (is_bound)
        sched_setaffinity(0, sizeof cores, &cores);
    return planned;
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
    deadline = began + allowed * 8 / 10;

    const struct tlog_network network = {tlog_job_ranks()->rank, tlog_job_ranks()->size,
                                         tlog_job_exchange, tlog_job_max};
    struct tlog_planner planner = {.network = &network, .has_time = has_time};
    struct tlog_pattern *candidates[TLOG_MOST_CANDIDATES];
    struct tlog_patterns *patterns = tlog_find_patterns(began + allowed * 4 / 10);
    tlog_choose_candidates(patterns, allowed / 2, &planner, candidates);
    enum tlog_reference_outcome rest = run_rounds(&planner, candidates);
    for (uint32_t i = 0; i < planner.candidate_count; i++)
        if (candidates[i]->outcome == TLOG_REFERENCE_NOT_CHOSEN)
            candidates[i]->outcome =
                planner.candidates[i].lacks_partner ? TLOG_REFERENCE_NO_PARTNER : rest;
    tlog_write_results(patterns, began);
    tlog_planner_free(&planner);
    tlog_patterns_free(patterns);
}

#include "libtrace/convert/plan.h"

#include <stdlib.h>
#include <time.h>

static enum run_state state_of(const struct survey *surveys, uint32_t ranks, bool together)
{
    bool died = false;
    bool unknown = false;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        const struct survey *survey = &surveys[rank];
        if (survey->file.finished)
            continue;
        if (together || !survey->has_file || survey->liveness == TLOG_RANK_UNKNOWN)
            unknown = true;
        else if (survey->liveness == TLOG_RANK_ALIVE)
            return RUN_RUNNING;
        else
            died = true;
    }
    if (died)
        return RUN_KILLED;
    return unknown ? RUN_PARTIAL : RUN_FINISHED;
}

/* The current time on the trace's time line, from a rank that is running on this host. */
static double now_for(const struct survey *survey, const struct clock_map *clock)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t realtime = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return clock_time(clock, survey->file.first_pair.ticks) +
           (double)(int64_t)(realtime - survey->file.realtime_ns);
}

static int64_t end_of(const struct plan *plan, const struct clock_map *maps)
{
    double end = 0;
    for (uint32_t rank = 0; rank < plan->ranks; rank++) {
        const struct survey *survey = &plan->surveys[rank];
        double last = survey->last_ticks ? clock_time(&maps[rank], survey->last_ticks) : 0;
        if (last > end && last < LATEST_TIME)
            end = last;
        if (plan->state == RUN_RUNNING && survey->liveness == TLOG_RANK_ALIVE) {
            double now = now_for(survey, &maps[rank]);
            if (now > end && now < LATEST_TIME)
                end = now;
        }
    }
    return (int64_t)(end + 0.5);
}

/* The archive holds each command once. Where every rank has its own, it holds only the first few.
 */
static void group_by_command(struct plan *plan)
{
    enum { MOST_COMMANDS = 16 };
    struct rank_plan *group = NULL;
    uint32_t first = 0, groups = 0;
    for (uint32_t rank = 0; rank < plan->ranks; rank++) {
        uint64_t hash = plan->surveys[rank].file.command_hash;
        if (hash == 0)
            continue;
        if (!group || hash != plan->surveys[first].file.command_hash) {
            if (groups++ == MOST_COMMANDS)
                return;
            group = &plan->of_rank[first = rank];
        }
        group->ranks_with_command = rank + 1 - first;
    }
    /* That the last ranks left no file is no sign of another program. */
    if (group)
        group->ranks_with_command = plan->ranks - first;
}

bool plan_make(struct plan *plan, const struct survey *surveys, uint32_t ranks, bool together)
{
    *plan = (struct plan){.ranks = ranks,
                          .surveys = surveys,
                          .of_rank = calloc(ranks, sizeof *plan->of_rank),
                          .state = state_of(surveys, ranks, together)};
    struct clock_map *maps = calloc(ranks, sizeof *maps);
    bool made =
        plan->of_rank && maps && align_clocks(surveys, ranks, maps, &plan->realtime_at_zero);
    int64_t end = made ? end_of(plan, maps) : 0;
    uint64_t period = 0;
    for (uint32_t rank = 0; rank < ranks && !period; rank++)
        period = surveys[rank].file.sample_period_ns;
    bool has_totals = false;
    for (uint32_t rank = 0; rank < ranks; rank++)
        has_totals |= surveys[rank].file.may_summarize != 0;
    for (uint32_t rank = 0; made && rank < ranks; rank++)
        plan->of_rank[rank] =
            (struct rank_plan){maps[rank], end, ranks, plan->state, period, 0, has_totals};
    if (made)
        group_by_command(plan);
    free(maps);
    return made;
}

void plan_free(struct plan *plan)
{
    free(plan->of_rank);
    plan->of_rank = NULL;
}

#include "analysis/measure/critical_path.h"

#include "analysis/model/search.h"
#include "analysis/model/segments.h"

#include <utility>

namespace tlog
{
namespace
{

std::vector<PathStep> walk_back(const Trace &trace, ThreadId thread, Interval range)
{
    std::vector<PathStep> steps;
    std::size_t waits = 1;
    for (const Thread &each : trace.threads)
        waits += each.waits.size();
    steps.reserve(waits);

    // Each wait is followed once at most, so a cycle of waits cannot hold the walk.
    std::vector<std::size_t> unused(trace.threads.size(), SIZE_MAX);
    for (Time now = range.end; now > range.begin;) {
        const Column<Wait> &own = trace.threads[thread].waits;
        std::size_t &index = unused[thread];
        index = std::min(index, partition_point_near(own, index, [&](const Wait &wait) {
                             return wait.begin < now;
                         }));
        const Wait *wait = index > 0 ? &own[--index] : nullptr;
        const Time begin = wait ? std::clamp(wait->end, range.begin, now) : range.begin;
        if (begin < now && !steps.empty() && steps.back().thread == thread)
            steps.back().begin = begin;
        else if (begin < now)
            steps.push_back({begin, now, thread});
        now = begin;
        if (wait)
            thread = wait->cause;
    }
    std::ranges::reverse(steps);
    steps.shrink_to_fit();
    return steps;
}

} // namespace

CriticalPath find_critical_path(const Trace &trace, const Selection &selection,
                                double mean_compute_s)
{
    CriticalPath path;
    path.by_rank_s.resize(trace.ranks.size());
    const std::vector<RankId> ranks = selected_ranks(trace, selection);
    if (ranks.empty() || !trace.has_calls)
        return path;
    const Rank &last = trace.ranks[*std::ranges::max_element(
        ranks, {}, [&](RankId rank) { return trace.ranks[rank].active.end; })];
    Interval range = active_range(trace, selection);
    range.end = std::min(range.end, last.active.end);
    path.steps = walk_back(trace, last.first_thread, range);

    std::vector<std::optional<Segments>> segments(trace.threads.size());
    std::vector<Time> by_rank(trace.ranks.size());
    Time computing = 0;
    for (const PathStep &step : path.steps) {
        by_rank[trace.threads[step.thread].rank] += step.end - step.begin;
        std::optional<Segments> &cursor = segments[step.thread];
        if (!cursor)
            cursor.emplace(trace, step.thread);
        for (cursor->seek({step.begin, step.end}); cursor->next();)
            computing += (*cursor)->state == State::computing
                             ? (*cursor)->end - (*cursor)->begin - (*cursor)->inside
                             : 0;
    }
    std::ranges::transform(by_rank, path.by_rank_s.begin(), seconds);
    path.compute_s = seconds(computing);
    path.imbalance_s = std::max(0.0, path.compute_s - mean_compute_s);
    return path;
}

} // namespace tlog

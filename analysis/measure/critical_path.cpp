#include "analysis/measure/critical_path.h"

#include "analysis/model/search.h"
#include "analysis/model/segments.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <atomic>
#include <utility>

namespace tlog
{
namespace
{

Column<PathStep> walk_back(const Trace &trace, ThreadId thread, Interval range)
{
    Column<PathStep> steps;
    // Each wait is followed once at most, so a cycle of waits cannot hold the walk.
    std::vector<std::size_t> unused(trace.threads.size(), SIZE_MAX);
    for (Time now = range.end; now > range.begin;) {
        const auto &own = trace.threads[thread].waits;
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
    // The walk reads only the waits on the path, so one process can do it.
    path.steps = concatenate(trace, trace.processes->index() == 0
                                        ? walk_back(trace, last.first_thread, range)
                                        : Column<PathStep>());

    const IdRange<RankId> own = own_ranks(trace);
    std::vector<Time> on_path(own.size());
    std::atomic<Time> computing = 0;
    const std::size_t jobs = std::min(worker_count(), own.size());
    parallel_for(jobs, [&](std::size_t job, std::size_t) {
        const IdRange<ThreadId> threads =
            threads_of(trace, {own.begin + job * own.size() / jobs,
                               own.begin + (job + 1) * own.size() / jobs});
        std::vector<std::optional<Segments>> segments(threads.size());
        std::vector<Time> lengths(threads.size());
        Time sum = 0;
        for (const PathStep &step : path.steps) {
            if (!threads.contains(step.thread))
                continue;
            lengths[step.thread - threads.begin] += step.end - step.begin;
            std::optional<Segments> &cursor = segments[step.thread - threads.begin];
            if (!cursor)
                cursor.emplace(trace, step.thread);
            cursor->seek({step.begin, step.end});
            cursor->for_each([&](const Segment &segment) {
                if (segment.state == State::computing)
                    sum += segment.end - segment.begin - segment.inside;
            });
        }
        for (ThreadId id = threads.begin; id < threads.end; ++id)
            on_path[trace.threads[id].rank - own.begin] += lengths[id - threads.begin];
        computing += sum;
    });
    std::ranges::transform(all_gather(trace, std::move(on_path)), path.by_rank_s.begin(), seconds);
    path.compute_s = seconds(all_sum<Time>(trace, computing));
    path.imbalance_s = std::max(0.0, path.compute_s - mean_compute_s);
    return path;
}

} // namespace tlog

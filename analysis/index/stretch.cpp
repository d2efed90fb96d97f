#include "analysis/index/stretch.h"

#include "analysis/measure/blame.h"
#include "analysis/model/cached.h"
#include "analysis/model/outages.h"

#include <atomic>
#include <set>

namespace tlog::index
{
namespace
{

// Nanoseconds by the frame that they are shown as.
std::map<FrameId, double> time_by_frame(const IndexedTrace &run, ThreadId thread, Interval stretch,
                                        StretchParts &parts)
{
    const ThreadCode &code = run.code_of_threads[thread];
    std::map<FrameId, double> times;
    std::map<std::uint32_t, double> by_mixture;
    const Column<Sample> &samples = run.trace.threads[thread].samples;
    const auto first_from = [&](Time time) {
        return std::ranges::lower_bound(samples, time, {}, &Sample::time);
    };
    for (std::size_t at = first_ending_after(code.extents, stretch.begin);
         at < code.extents.size() && code.extents[at].begin < stretch.end; ++at) {
        const Extent &extent = code.extents[at];
        const Interval part{std::max(extent.begin, stretch.begin),
                            std::min(extent.end, stretch.end)};
        const double time = static_cast<double>(part.length()) * extent.running;
        if (extent.is_mixture()) {
            by_mixture[extent.mixture()] += time;
            continue;
        }
        times[run.code.shown_as[extent.code]] += time;
        if (code.period > 0)
            parts.own_samples += first_from(part.end) - first_from(part.begin);
    }
    for (const auto &[mixture, time] : by_mixture) {
        for (const MixturePart &part : code.parts_of(mixture)) {
            parts.like_samples += part.samples;
            if (part.frame != none)
                times[run.code.shown_as[part.frame]] += time * part.share;
        }
    }
    return times;
}

} // namespace

StretchParts parts_of(const IndexedTrace &run, ThreadId thread, Interval stretch)
{
    StretchParts parts;
    for (Segments segment(run.trace, thread, stretch); segment.next();)
        (segment->state == State::computing
             ? parts.unknown
             : parts.other_states[static_cast<std::size_t>(segment->state)]) +=
            segment->end - segment->begin;
    const Lost lost = lost_in(run.trace.threads[thread], stretch);
    parts.preempted = lost.preempted;
    parts.blocked = lost.blocked;
    parts.unknown -= lost.preempted + lost.blocked;

    struct Sum {
        double time = 0;
        std::pair<double, FrameId> costliest{-1, none};
    };
    std::map<RoutineId, Sum> sums;
    for (const auto &[frame, time] : time_by_frame(run, thread, stretch, parts)) {
        Sum &sum = sums[run.whole.code.map->frames()[frame].routine];
        sum = {sum.time + time, std::max(sum.costliest, {time, frame})};
    }
    for (const auto &[routine, sum] : sums) {
        if (const Time time = std::llround(sum.time); time > 0) {
            parts.functions.push_back({sum.costliest.second, time});
            parts.unknown -= time;
        }
    }
    std::ranges::stable_sort(parts.functions, std::greater(), &StretchParts::Function::time);
    // What is left of a stretch that the functions fill is the rounding of their shares.
    if (!parts.functions.empty() && parts.unknown < stretch.length() / 10'000 + 4)
        parts.functions.front().time += std::exchange(parts.unknown, 0);
    return parts;
}

CallRef longest_waiter(const Trace &trace, ThreadId thread, Interval stretch)
{
    // Any wait for the stretch is still on at its end, which takes one search in each thread.
    CallRef waiter;
    Time earliest = stretch.end;
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        const Column<Wait> &waits = trace.threads[id].waits;
        const std::size_t at = first_ending_after(waits, stretch.end - 1);
        if (at < waits.size() && ThreadId(waits[at].cause) == thread &&
            waits[at].begin < earliest) {
            earliest = waits[at].begin;
            waiter = {id, waits[at].call};
        }
    }
    return waiter;
}

StretchCosts find_stretch_costs(const Trace &trace, const Progress &progress)
{
    return cached(trace, "stretch costs", [&] {
        StretchCosts costs;
        for (const Thread &thread : trace.threads)
            costs.emplace_back(thread.calls.size() + 1, 0.0F);
        charge_stretches(trace, progress, [&](ThreadId thread, Time time, double cost_s) {
            const CallId next = trace.threads[thread].calls.first_ending_after(time);
            std::atomic_ref(costs[thread][next]) += static_cast<float>(cost_s);
        });
        return costs;
    });
}

} // namespace tlog::index

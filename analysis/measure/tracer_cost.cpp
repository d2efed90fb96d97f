#include "analysis/measure/tracer_cost.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

constexpr double most_harmless_share = 0.05;
// Any short run is dominated by its first calls, and says little anyway.
constexpr Time least_notable_overhead = 5'000'000;

// The tracer's time in steps that take a hundred times as long as a usual flush.
Time stalled_time(const Trace &trace, const Rank &rank)
{
    constexpr Time least_stall = 20'000'000;
    Time stalled = 0;
    for (std::uint32_t number = 0; number < rank.thread_count; ++number)
        for (const auto &[begin, end, state] : trace.threads[rank.first_thread + number].interludes)
            if (state == State::tracer && end - begin >= least_stall &&
                begin >= rank.active.begin && end <= rank.active.end)
                stalled += end - begin;
    return stalled;
}

std::string remedy(const Trace &trace, const Rank &rank)
{
    if (const Time stalled = stalled_time(trace, rank); 2 * stalled > rank.overhead)
        return fmt::format("keep the logs on a fast local disk (--local-dir), as the tracer stood "
                           "still for {}; a rank that loses its core looks the same",
                           wording::duration(seconds(stalled)));
    const char *pause = "pause the recording around the busiest calls with MPI_Pcontrol(0) and "
                        "MPI_Pcontrol(1)";
    const bool has_paths = std::ranges::any_of(
        trace.places, [](const Place &place) { return place.call_path != none; });
    if (!has_paths)
        return pause;
    // A path's first call costs about as much as a hundred others, and one off the fast path may.
    constexpr std::uint64_t like_calls = 100;
    const TracedCalls calls = rank.traced_calls.value_or(TracedCalls{});
    return (calls.first + calls.slow) * like_calls > calls.all
               ? fmt::format("{}, or do without the callers' lines (--call-path 0)", pause)
               : pause;
}

// A rank that spins until a message comes only polls less often under the tracer.
const char *effect(const Trace &trace, const Rank &rank)
{
    std::uint64_t failed_polls = 0;
    for (std::uint32_t number = 0; number < rank.thread_count; ++number)
        for (const Polls &polls : trace.threads[rank.first_thread + number].polls)
            failed_polls += polls.count;
    return rank.traced_calls && 2 * failed_polls > rank.traced_calls->all
               ? ". Most of its calls are polls that find nothing, which slow the program only if "
                 "it works between them"
               : ", so the program runs faster without it";
}

} // namespace

std::optional<double> TracerCost::fast_path_share() const
{
    if (!calls || calls->all <= calls->first)
        return {};
    const std::uint64_t repeated = calls->all - calls->first;
    return 1 - static_cast<double>(std::min(calls->slow, repeated)) / static_cast<double>(repeated);
}

TracerCost tracer_cost(const Trace &trace)
{
    TracerCost cost;
    for (RankId id = 0; id < std::ssize(trace.ranks); ++id) {
        const Rank &rank = trace.ranks[id];
        if (rank.traced_calls) {
            TracedCalls &sum = cost.calls ? *cost.calls : cost.calls.emplace();
            sum.all += rank.traced_calls->all;
            sum.first += rank.traced_calls->first;
            sum.slow += rank.traced_calls->slow;
        }
        if (!rank.overhead)
            continue;
        cost.overhead_s = cost.overhead_s.value_or(0) + seconds(*rank.overhead);
        if (rank.active.length() <= 0)
            continue;
        // The estimate is a sum over the rank's threads.
        const double share = std::min(1.0, seconds(*rank.overhead) / rank.working_threads /
                                               seconds(rank.active.length()));
        if (share > cost.largest_share.value_or(-1)) {
            cost.largest_share = share;
            cost.costliest = id;
        }
    }
    return cost;
}

void warn_of_tracer_cost(Trace &trace)
{
    const TracerCost cost = tracer_cost(trace);
    if (cost.largest_share.value_or(0) <= most_harmless_share)
        return;
    const Rank &rank = trace.ranks[cost.costliest];
    const Time overhead = rank.overhead.value_or(0);
    if (overhead < least_notable_overhead)
        return;
    trace.warnings.push_back(fmt::format(
        "The tracer's overhead is about {} of rank {}'s time ({}{}){}. Only its flushes and first "
        "calls show as the tracer's time, and the rest as MPI's. To lower it, {}.",
        wording::percent(cost.largest_share.value_or(0)), cost.costliest,
        wording::duration(seconds(overhead)),
        rank.traced_calls ? " for " + wording::counted(rank.traced_calls->all, "call") : "",
        effect(trace, rank), remedy(trace, rank)));
}

} // namespace tlog

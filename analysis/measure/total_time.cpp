#include "analysis/measure/total_time.h"

#include <algorithm>

namespace tlog
{
namespace
{

// Between two marks, time is taken to be spent evenly.
TimeSplit spent_until(const std::vector<TimeSpent> &course, Time time)
{
    const auto later =
        std::min(std::ranges::upper_bound(course, time, {}, &TimeSpent::until), course.end() - 1);
    const TimeSpent &to = *later, &from = later == course.begin() ? to : later[-1];
    const double part = time >= to.until || to.until == from.until
                            ? 1
                            : seconds(time - from.until) / seconds(to.until - from.until);
    const auto between = [&](Time TimeSpent::*state) {
        return seconds(from.*state) + part * seconds(to.*state - from.*state);
    };
    TimeSplit split;
    split[State::computing] = between(&TimeSpent::computing);
    split[State::transfer] = between(&TimeSpent::mpi);
    split[State::idle] = between(&TimeSpent::idle);
    split[State::paused] = between(&TimeSpent::paused);
    split[State::tracer] = between(&TimeSpent::tracer);
    return split;
}

} // namespace

Interval active_in_totals(const Trace &trace, RankId rank)
{
    Interval active = trace.ranks[rank].active;
    const std::span<const ThreadTotals> threads = totals_of(trace, rank);
    const std::vector<TimeSpent> &main = threads.front().course;
    if (main.empty())
        return {};
    const bool has_finalized = std::ranges::any_of(threads, &ThreadTotals::has_finalized);
    active.begin = main.front().until;
    if (threads.front().has_finalized || (!has_finalized && main.back().until > active.end))
        active.end = main.back().until;
    return {active.begin, std::max(active.begin, active.end)};
}

std::vector<TimeSplit> threads_until(const Trace &trace, RankId rank, Time time)
{
    const Interval active = active_in_totals(trace, rank);
    time = std::clamp(time, active.begin, active.end);
    const std::span<const ThreadTotals> threads = totals_of(trace, rank);
    const auto counts = [&](std::size_t number) {
        return trace.threads[trace.ranks[rank].first_thread + number].working &&
               !threads[number].course.empty();
    };
    std::vector<TimeSplit> splits(threads.size());
    double paused_s = 0;
    for (std::size_t number = 0; number < threads.size(); ++number) {
        if (!counts(number))
            continue;
        TimeSplit &split = splits[number] = spent_until(threads[number].course, time);
        // Outside its events, the main thread goes on, and any other does not live.
        split[number == 0 ? State::computing : State::idle] +=
            std::max(0.0, seconds(time - active.begin) - split.total());
        paused_s += split[State::paused];
    }
    // Only the thread that pauses a rank has a record of that.
    for (std::size_t number = 0; number < threads.size(); ++number) {
        TimeSplit &split = splits[number];
        for (const State state : {threads[number].is_worker ? State::idle : State::computing,
                                  threads[number].is_worker ? State::computing : State::idle}) {
            const double moved_s = std::min(split[state], paused_s - split[State::paused]);
            split[state] -= moved_s;
            split[State::paused] += moved_s;
        }
    }
    return splits;
}

TimeSplit mean_of(const std::vector<TimeSplit> &threads, const Rank &rank)
{
    TimeSplit mean;
    for (const TimeSplit &thread : threads)
        mean.add(thread, 1.0 / rank.working_threads);
    return mean;
}

TimeSplit time_in_totals(const Trace &trace, RankId rank, Interval range)
{
    TimeSplit time = mean_of(threads_until(trace, rank, range.end), trace.ranks[rank]);
    time.add(mean_of(threads_until(trace, rank, range.begin), trace.ranks[rank]), -1);
    // Each stored sum is rounded to a nanosecond, and computing gets what they leave over.
    constexpr double rounding_s = 20e-9;
    for (double &state_s : time.by_state)
        state_s = state_s < rounding_s ? 0 : state_s;
    return time;
}

} // namespace tlog

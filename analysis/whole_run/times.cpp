// The ranks' times, in all and over the run.
#include "analysis/whole_run/parts.h"

#include <algorithm>
#include <limits>

namespace tlog::whole_run
{
namespace
{

constexpr std::size_t time_bins = 50;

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

// A running job's totals may go on after its events.
Interval active_time(const Trace &trace, RankId rank)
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

// For each of the rank's threads; zeros for one that does not count.
std::vector<TimeSplit> threads_until(const Trace &trace, RankId rank, Time time)
{
    const Interval active = active_time(trace, rank);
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

void add(TimeSplit &sum, const TimeSplit &part, double factor)
{
    for (std::size_t state = 0; state < state_count; ++state)
        sum.by_state[state] += factor * part.by_state[state];
}

TimeSplit mean_of(const std::vector<TimeSplit> &threads, const Rank &rank)
{
    TimeSplit mean;
    for (const TimeSplit &thread : threads)
        add(mean, thread, 1.0 / rank.working_threads);
    return mean;
}

// A reading does not tell whether the thread was idle, and an idle one may sleep.
std::optional<CoreUse> core_use_in(const Trace &trace, const RankSummary &rank)
{
    constexpr double negligible_share = 0.01;
    const double threads = trace.ranks[rank.rank].working_threads;
    std::optional<CoreUse> use;
    double doubt_s = 0;
    for (const ThreadTotals &thread : totals_of(trace, rank.rank)) {
        if (!thread.has_core_readings || thread.course.empty())
            continue;
        CoreUse &sum = use ? *use : use.emplace();
        sum.preempted_s += seconds(thread.preempted) / threads;
        sum.blocked_s += seconds(thread.blocked) / threads;
        sum.preempted_in_mpi_s += seconds(thread.preempted_in_mpi) / threads;
        doubt_s += seconds(std::min(thread.course.back().idle, thread.preempted + thread.blocked)) /
                   threads;
    }
    if (use) {
        const Thread &first = trace.threads[trace.ranks[rank.rank].first_thread];
        use->blocked_s += seconds(blocked_at_end(trace, first).length()) / threads;
        // A reading also covers the tracer's own steps, which are no computing.
        use->blocked_s =
            std::min(use->blocked_s, std::max(rank.time[State::computing] - use->preempted_s, 0.0));
    }
    return doubt_s > negligible_share * rank.time[State::computing] ? std::nullopt : use;
}

void add_rank(const Trace &trace, RankId id, WholeRun &run)
{
    const Rank &rank = trace.ranks[id];
    const std::span<const ThreadTotals> totals = totals_of(trace, id);
    std::vector<TimeSplit> threads = threads_until(trace, id, forever);
    for (std::uint32_t number = 0; number < threads.size(); ++number) {
        TimeSplit &time = threads[number];
        time[State::io] = std::min(time[State::transfer], seconds(totals[number].io));
        time[State::transfer] -= time[State::io];
        if (rank.working_threads > 1 && trace.threads[rank.first_thread + number].working)
            run.figures.threads.threads.push_back({rank.first_thread + number, time});
    }
    Summary &summary = run.figures.summary;
    RankSummary &row = summary.ranks.emplace_back();
    row.rank = id;
    row.time = mean_of(threads, rank);
    if (std::ranges::any_of(totals, &ThreadTotals::has_finalized))
        row.finished_early_s = seconds(summary.range.end - active_time(trace, id).end);
    row.core_use = core_use_in(trace, row);
}

// What happened during a pause is unknown, so the part of it that all ranks share is left out.
TimeBin measure(const Trace &trace, const std::vector<RankSummary> &ranks, Interval range)
{
    TimeBin bin{range, {}, {}};
    Balance balance;
    double least_paused_s = std::numeric_limits<double>::max();
    for (const RankSummary &summary : ranks) {
        const TimeSplit time = time_in_totals(trace, summary.rank, range);
        add(bin.time, time, 1 / static_cast<double>(ranks.size()));
        balance.add(summary.rank, time[State::computing]);
        least_paused_s = std::min(least_paused_s, time[State::paused]);
    }
    bin.efficiency = balance.efficiency(ranks.size(), seconds(range.length()) - least_paused_s);
    return bin;
}

} // namespace

void Balance::add(RankId rank, double rank_compute_s)
{
    compute_s += rank_compute_s;
    if (rank_compute_s > most_compute_s) {
        most_compute_s = rank_compute_s;
        busiest = rank;
    }
}

std::optional<Efficiency> Balance::efficiency(std::size_t ranks, double elapsed_s) const
{
    if (most_compute_s <= 0)
        return std::nullopt;
    const double balance = std::min(1.0, compute_s / static_cast<double>(ranks) / most_compute_s);
    const double communication = most_compute_s / std::max(most_compute_s, elapsed_s);
    return Efficiency{balance * communication, balance, communication};
}

void add_times(const Trace &trace, const Selection &selection, WholeRun &run)
{
    Summary &summary = run.figures.summary;
    Interval hull{forever, distant_past};
    for (RankId rank = 0; rank < std::ssize(trace.ranks); ++rank)
        if (const Interval active = active_time(trace, rank); active.length() > 0)
            hull = {std::min(hull.begin, active.begin), std::max(hull.end, active.end)};
    summary.range = hull.length() > 0 ? hull : Interval{};
    summary.runtime_s = seconds(summary.range.length());
    // A rank whose totals are lost must not look like one that did no work.
    for (const RankId rank : selected_ranks(trace, selection))
        if (active_time(trace, rank).length() > 0)
            add_rank(trace, rank, run);
    // Nor may the remaining ranks' efficiency be shown as the whole job's.
    if (summary.ranks.empty() || summary.ranks.size() < selected_ranks(trace, selection).size())
        return;
    summary.efficiency = measure(trace, summary.ranks, summary.range).efficiency;
    for (const Interval range : split_evenly(summary.range, time_bins))
        summary.over_time.push_back(measure(trace, summary.ranks, range));
}

} // namespace tlog::whole_run

tlog::TimeSplit tlog::time_in_totals(const Trace &trace, RankId rank, Interval range)
{
    using namespace whole_run;
    TimeSplit time = mean_of(threads_until(trace, rank, range.end), trace.ranks[rank]);
    add(time, mean_of(threads_until(trace, rank, range.begin), trace.ranks[rank]), -1);
    // Each stored sum is rounded to a nanosecond, and computing gets what they leave over.
    constexpr double rounding_s = 20e-9;
    for (double &state_s : time.by_state)
        state_s = state_s < rounding_s ? 0 : state_s;
    return time;
}

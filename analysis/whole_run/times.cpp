// The ranks' times, in all and over the run.
#include "analysis/whole_run/parts.h"

#include <algorithm>
#include <limits>

namespace tlog::whole_run
{
namespace
{

constexpr std::size_t time_bins = 50;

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
        row.finished_early_s = seconds(summary.range.end - active_in_totals(trace, id).end);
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
        bin.time.add(time, 1 / static_cast<double>(ranks.size()));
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
        if (const Interval active = active_in_totals(trace, rank); active.length() > 0)
            hull = {std::min(hull.begin, active.begin), std::max(hull.end, active.end)};
    summary.range = hull.length() > 0 ? hull : Interval{};
    summary.runtime_s = seconds(summary.range.length());
    // A rank whose totals are lost must not look like one that did no work.
    for (const RankId rank : selected_ranks(trace, selection))
        if (active_in_totals(trace, rank).length() > 0)
            add_rank(trace, rank, run);
    // Nor may the remaining ranks' efficiency be shown as the whole job's.
    if (summary.ranks.empty() || summary.ranks.size() < selected_ranks(trace, selection).size())
        return;
    summary.efficiency = measure(trace, summary.ranks, summary.range).efficiency;
    for (const Interval range : split_evenly(summary.range, time_bins))
        summary.over_time.push_back(measure(trace, summary.ranks, range));
}

} // namespace tlog::whole_run

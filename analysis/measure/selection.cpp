#include "analysis/measure/selection.h"

#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{

bool Selection::has_rank(RankId rank) const
{
    return ranks.empty() || std::ranges::binary_search(ranks, rank);
}

std::vector<RankId> selected_ranks(const Trace &trace, const Selection &selection)
{
    std::vector<RankId> ranks;
    for (RankId rank = 0; rank < std::ssize(trace.ranks); ++rank)
        if (selection.has_rank(rank))
            ranks.push_back(rank);
    return ranks;
}

Interval active_range(const Trace &trace, const Selection &selection)
{
    const Time begin = std::clamp(selection.range.begin, trace.active.begin, trace.active.end);
    return {begin, std::clamp(selection.range.end, begin, trace.active.end)};
}

Windows::Windows(const Trace &trace, const Selection &selection, ThreadId thread)
{
    if (!selection.has_rank(trace.threads[thread].rank))
        return;
    const auto add = [&](Time begin, Time end) {
        begin = std::max(begin, selection.range.begin);
        end = std::min(end, selection.range.end);
        if (begin >= end)
            return;
        if (!intervals_.empty() && begin <= intervals_.back().end)
            intervals_.back().end = std::max(intervals_.back().end, end);
        else
            intervals_.push_back({begin, end});
    };
    if (selection.region == none) {
        add(distant_past, forever);
        return;
    }
    // An OpenMP worker counts as being in the regions that its rank's main thread is in.
    const Thread &own = trace.threads[thread];
    const Thread &first = trace.threads[trace.ranks[own.rank].first_thread];
    Column<Interval> instances;
    const auto collect = [&](const Thread &from, bool only_around_teams) {
        Time team_end = distant_past;
        for (const Region &region : from.regions) {
            if (region.function == selection.region &&
                (!only_around_teams || region.begin >= team_end))
                instances.push_back({region.begin, region.end});
            if (region.forked)
                team_end = std::max(team_end, region.end);
        }
    };
    collect(own, false);
    if (own.worker && &own != &first) {
        collect(first, true);
        std::ranges::sort(instances, {}, &Interval::begin);
    }
    for (const Interval instance : instances)
        add(instance.begin, instance.end);
}

Interval finished_early(const Trace &trace, const Selection &selection, RankId rank)
{
    const Rank &owner = trace.ranks[rank];
    const auto finalizes = [&](const Thread &thread) {
        const CallId call = thread.calls.last_entered_by(owner.active.end);
        return call != none && function_of(trace, thread.calls.place[call]).role == Role::finalize;
    };
    const auto first = trace.threads.begin() + owner.first_thread;
    const Interval early{std::max(owner.active.end, selection.range.begin),
                         std::min(trace.active.end, selection.range.end)};
    return early.length() > 0 && selection.region == none && selection.has_rank(rank) &&
                   std::any_of(first, first + owner.thread_count, finalizes)
               ? early
               : Interval{};
}

RankId first_cut_short(const Trace &trace, const Selection &selection)
{
    RankId first = no_rank;
    for (const RankId id : selected_ranks(trace, selection))
        if (const Rank &rank = trace.ranks[id];
            rank.is_cut_short &&
            (first == no_rank || rank.active.end < trace.ranks[first].active.end))
            first = id;
    return first;
}

bool misses_part_of(const Trace &trace, RankId cut_short, Interval range)
{
    // Ranks that reach the same limit stop at nearly the same time.
    constexpr double notable_share = 0.02;
    return cut_short != no_rank && seconds(range.end - trace.ranks[cut_short].active.end) >
                                       notable_share * seconds(range.length());
}

bool any_rank_misses_part_of(const Trace &trace, const Selection &selection, Interval range)
{
    return misses_part_of(trace, first_cut_short(trace, selection), range);
}

std::vector<Interval> split_evenly(Interval range, std::size_t parts)
{
    parts = std::min(parts, static_cast<std::size_t>(range.length()));
    const auto edge = [&](std::size_t index) {
        return range.begin +
               static_cast<Time>(static_cast<__int128>(range.length()) * index / parts);
    };
    std::vector<Interval> intervals;
    intervals.reserve(parts);
    for (std::size_t index = 0; index < parts; ++index)
        intervals.push_back({edge(index), edge(index + 1)});
    return intervals;
}

} // namespace tlog

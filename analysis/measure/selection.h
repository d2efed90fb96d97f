// The part of a trace that figures are taken from.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// Times are clipped to a selection. Counts and bytes belong to the moment of a call's entry.
struct Selection {
    Interval range{distant_past, forever};
    std::vector<RankId> ranks; // sorted and distinct; empty means all
    FunctionId region = none;  // only the time that each thread spends in this user region

    bool has_rank(RankId rank) const;
};

std::vector<RankId> selected_ranks(const Trace &trace, const Selection &selection);
Interval active_range(const Trace &trace, const Selection &selection); // within Trace::active
// The selected time from a rank's MPI_Finalize to the last rank's. It lies in no region.
Interval finished_early(const Trace &trace, const Selection &selection, RankId rank);
// The selected rank whose events end first although it ran on, or no_rank.
RankId first_cut_short(const Trace &trace, const Selection &selection);
// Whether that rank misses a notable part of a range. Ranks' sums cannot be compared there.
bool misses_part_of(const Trace &trace, RankId cut_short, Interval range);
bool any_rank_misses_part_of(const Trace &trace, const Selection &selection, Interval range);
std::vector<Interval> split_evenly(Interval range,
                                   std::size_t parts); // fewer if some would be empty

// The selected times of one thread: sorted and disjoint; empty if its rank is not selected.
class Windows
{
public:
    Windows(const Trace &trace, const Selection &selection, ThreadId thread);

    const Column<Interval> &intervals() const { return intervals_; }
    bool contains(Time time) const;
    Time overlap(Interval interval) const;

private:
    Column<Interval> intervals_;
};

inline bool Windows::contains(Time time) const
{
    const auto window = std::ranges::upper_bound(intervals_, time, {}, &Interval::end);
    return window != intervals_.end() && window->begin <= time;
}

inline Time Windows::overlap(Interval interval) const
{
    Time total = 0;
    for (auto window = std::ranges::upper_bound(intervals_, interval.begin, {}, &Interval::end);
         window != intervals_.end() && window->begin < interval.end; ++window)
        total += std::min(interval.end, window->end) - std::max(interval.begin, window->begin);
    return std::max<Time>(total, 0);
}

} // namespace tlog

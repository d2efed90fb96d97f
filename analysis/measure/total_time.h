// A rank's time by the totals of a summary, which are taken to grow evenly between their marks.
#pragma once

#include "analysis/measure/summary.h"

#include <span>

namespace tlog
{

inline std::span<const ThreadTotals> totals_of(const Trace &trace, RankId rank)
{
    const Rank &owner = trace.ranks[rank];
    return std::span(trace.totals->threads).subspan(owner.first_thread, owner.thread_count);
}

// Empty if the rank's totals are lost. A running job's totals may go on after its events.
Interval active_in_totals(const Trace &trace, RankId rank);

// For each of the rank's threads; zeros for one that does not count.
std::vector<TimeSplit> threads_until(const Trace &trace, RankId rank, Time time);
TimeSplit mean_of(const std::vector<TimeSplit> &threads, const Rank &rank);

TimeSplit time_in_totals(const Trace &trace, RankId rank, Interval range);

} // namespace tlog

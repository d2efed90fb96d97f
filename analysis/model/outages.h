// A thread's time without a core in any period.
#pragma once

#include "analysis/model/search.h"
#include "analysis/model/thread.h"

namespace tlog
{

struct Lost {
    Time preempted = 0;        // outside MPI
    Time blocked = 0;          // likewise
    Time preempted_in_mpi = 0; // waiting or not
    Time team_preempted = 0;   // see Outage::of_team

    Time all_preempted() const { return preempted + preempted_in_mpi + team_preempted; }
};

// `hint` is where the last search ended, which makes a walk through the thread O(1) a step.
inline Lost lost_in(const Thread &thread, Interval period, std::size_t &hint)
{
    const Column<Outage> &outages = thread.outages;
    hint = partition_point_near(outages, hint,
                                [&](const Outage &outage) { return outage.end <= period.begin; });
    Lost lost;
    for (std::size_t i = hint; i < outages.size() && outages[i].begin < period.end; ++i) {
        const Outage &outage = outages[i];
        const Time overlap =
            std::min(outage.end, period.end) - std::max(outage.begin, period.begin);
        const auto part = [&](Time whole) {
            return static_cast<Time>(static_cast<__int128>(whole) * std::max<Time>(overlap, 0) /
                                     (outage.end - outage.begin));
        };
        (outage.in_mpi    ? lost.preempted_in_mpi
         : outage.of_team ? lost.team_preempted
                          : lost.preempted) += part(outage.preempted);
        lost.blocked += part(outage.blocked);
    }
    return lost;
}

inline Lost lost_in(const Thread &thread, Interval period)
{
    std::size_t hint = 0;
    return lost_in(thread, period, hint);
}

inline Time preempted_in(const Thread &thread, Interval period)
{
    return lost_in(thread, period).all_preempted();
}

} // namespace tlog

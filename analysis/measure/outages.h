// When threads had no core, and how much that is for each rank.
#pragma once

#include "analysis/measure/selection.h"

namespace tlog
{

// Fills Thread::outages from Thread::core_readings. load_trace() runs it.
void place_outages(Trace &trace);

// No reading follows an unfinished thread's last call. If its last sample found it blocked, this is
// the time since it last ran; else it is empty.
Interval blocked_at_end(const Trace &trace, const Thread &thread);

// Means over a rank's working threads, like its other times.
struct CoreUse {
    double preempted_s = 0; // a part of its computing
    double blocked_s = 0;   // likewise
    double preempted_in_mpi_s = 0;
};

// Empty if the trace does not tell.
std::optional<CoreUse> core_use_of(const Trace &trace, const Selection &selection, RankId rank);

// Samples never find a thread that sleeps, so the calls around it must tell where it did.
struct BlockedStretch {
    PlaceId after = none;
    PlaceId before = none;
    double blocked_s = 0; // summed over the selected ranks, like CoreUse::blocked_s
};

// Collective. The code between two calls in which the ranks were blocked for longest.
BlockedStretch find_most_blocked(const Trace &trace, const Selection &selection);

} // namespace tlog

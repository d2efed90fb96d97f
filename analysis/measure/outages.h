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

} // namespace tlog

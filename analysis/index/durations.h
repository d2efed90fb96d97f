// A histogram of how long calls or regions took.
#pragma once

#include "analysis/measure/selection.h"

namespace tlog::index
{

struct DurationBin {
    Interval lengths; // from `begin` up to, but without, `end`
    std::uint64_t count = 0;
    double time_s = 0;
    Interval longest;
    ThreadId longest_thread = none;
    std::uint32_t longest_item = none; // in the thread's calls, or in its regions
};

struct Durations {
    bool of_regions = false;
    std::uint64_t count = 0;
    Time shortest = 0;
    // From the shortest to the longest: four for each doubling, or more where the lengths are
    // close.
    std::vector<DurationBin> bins;
};

// Counts the instances of a function that begin in the selection. With `none`, it counts all MPI
// calls but MPI_Init and MPI_Finalize, or all regions in a trace without calls. Folded polls and
// what never ended have no duration of their own, and are left out.
Durations measure_durations(const Trace &trace, const Selection &selection, FunctionId function);

} // namespace tlog::index

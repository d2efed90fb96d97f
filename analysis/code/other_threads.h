// What a rank's other threads run while its working threads have no core. They are those that make
// no MPI call and are in no OpenMP team, so that only their samples tell of them.
#pragma once

#include "analysis/code/code_map.h"

#include <map>

namespace tlog
{

struct OtherThreads {
    std::map<FrameId, double> by_frame; // the innermost one in the user's code, if there is one

    // Adds what they ran during an outage of `thread`. With `only_alone`, it leaves out the moments
    // at which that thread ran too.
    void add(const Trace &trace, const CodeMap &map, ThreadId thread, Interval period,
             bool only_alone, double factor = 1);
    void operator+=(const OtherThreads &other);
    double all_s() const;
    // The costliest frame of the costliest function; none if they ran nothing.
    FrameId busiest(const Trace &trace) const;
};

} // namespace tlog

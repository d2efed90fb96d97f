// Fits time = latency + bytes / bandwidth to measurements, in as many ranges as they call for.
#pragma once

#include "analysis/network/model.h"

namespace tlog
{

struct Timing {
    std::uint64_t bytes = 0; // above 0
    double time_s = 0;       // above 0
};

// `timings` ascend in size, and are not empty. A range ends at the eager limit, if there is one.
SizeRanges fit_ranges(const std::vector<Timing> &timings, std::optional<std::uint64_t> eager_limit);

} // namespace tlog

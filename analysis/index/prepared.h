// The parts of the index that take a pass over all events, and are therefore cached.
#pragma once

#include "analysis/assessment/assessment.h"
#include "analysis/index/arrows.h"
#include "analysis/index/extents.h"
#include "analysis/index/long_waits.h"
#include "analysis/index/shares.h"

namespace tlog::index
{

struct Prepared {
    std::vector<unsigned> levels; // of regions, by thread
    ArrowIndex::Sends sends;
    std::vector<LongWait> long_waits;
    std::vector<std::vector<float>> overview; // by category, then by column
    std::vector<ThreadCode> code;             // by thread
};

// Collective. `whole` is the assessment of the whole trace.
Prepared prepare(const Trace &trace, const Assessment &whole);

// See IndexedTrace.
Interval main_part_of(const Trace &trace);
Shares overview_of(const Trace &trace, const Prepared &prepared);

} // namespace tlog::index

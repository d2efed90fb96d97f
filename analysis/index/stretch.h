// What a stretch of computing is made of, and the waiting that it caused.
#pragma once

#include "analysis/index/indexed_trace.h"

namespace tlog::index
{

// The parts add up to the stretch's length.
struct StretchParts {
    struct Function {
        FrameId frame; // of its costliest line
        Time time;
    };

    std::vector<Function> functions; // as CodeCategories shows them; longest first
    Time unknown = 0;                // computing without a sample, or outside all regions
    Time preempted = 0;
    Time blocked = 0;
    std::array<Time, state_count> other_states{};

    std::uint64_t own_samples = 0;
    std::uint64_t like_samples = 0; // of the like stretches that stand in for short ones
};

StretchParts parts_of(const IndexedTrace &run, ThreadId thread, Interval stretch);

// The call that waited longest for the thread during the stretch, if any did.
CallRef longest_waiter(const Trace &trace, ThreadId thread, Interval stretch);

// By thread, then by the call that follows: the seconds of waiting that each stretch caused, by
// its computing or its preemption. It takes a pass over all waits, unless the cache has it.
// Throws Cancelled.
using StretchCosts = std::vector<Column<float>>;
StretchCosts find_stretch_costs(const Trace &trace, const Progress &progress = {});

} // namespace tlog::index

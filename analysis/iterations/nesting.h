// Tells a loop's steps from the rounds of an inner loop. A frequent call and a rarer one are
// either steps with an occasional extra (output, a new neighbour list), or an inner loop (a solver,
// the six faces of a halo) and the step around it.
#pragma once

#include "analysis/model/trace.h"

#include <span>

namespace tlog
{

// One thread's calls.
struct Sequence {
    const Trace &trace;
    ThreadId thread;

    const Calls &calls() const { return trace.threads[thread].calls; }
};

// In these two functions, `rounds` holds the first call of each round of the frequent calls.

// Whether the rarer calls `marks` are those of an outer loop. Both lists are sorted.
bool is_outer_loop(const Sequence &sequence, std::span<const CallId> rounds,
                   std::span<const CallId> marks);

// How many rounds make one step, where no other call marks the step: more than 1 if they go
// through the same few peers in turn, or if only one in so many has any computing.
std::size_t rounds_per_step(const Sequence &sequence, std::span<const CallId> rounds);

// A step may exchange its data through other calls than the usual ones, as when molecular dynamics
// builds new neighbour lists, and then seems a part of the step before. This adds the first call of
// each such exchange that has a step's work on either side. `bounds` are as in a Cycle.
Column<CallId> with_hidden_steps(const Sequence &sequence, Column<CallId> bounds);

} // namespace tlog

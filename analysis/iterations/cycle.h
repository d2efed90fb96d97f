// Finds a loop within one function, from the order in which its lines lead to MPI.
#pragma once

#include "analysis/iterations/nesting.h"

namespace tlog
{

constexpr std::size_t least_iterations = 3;

// Calls in a row that all come from one line of the function, directly or through its callees.
struct Visit {
    std::uint32_t line; // numbered from 0
    CallId first;
    CallId last;
};

struct Cycle {
    // The first call of each iteration, and then the call after the last one. Empty: no loop.
    Column<CallId> bounds;
    CallId marker = none; // an example of a call that marks an iteration
};

Cycle find_cycle(const Sequence &sequence, const Column<Visit> &visits, std::size_t lines);

} // namespace tlog

// Finds a thread's main loop: the outermost one in its tree of call paths that takes the most time.
#pragma once

#include "analysis/iterations/cycle.h"

namespace tlog
{

// One for each time that the program ran the loop, in order; empty if it has none. Only the calls
// that end within `period` count.
std::vector<Cycle> find_main_loop(const Sequence &sequence, Interval period);

} // namespace tlog

// Splits the cost of one pool of waits over call paths.
#pragma once

#include "analysis/code/caused.h"
#include "analysis/code/function_tree.h"
#include "analysis/code/pool.h"

namespace tlog
{

// The parts have no rank yet, and their `excess_s` is in the units of the pool's cost. What they
// leave of that cost is unclear.
std::vector<CausedByCode> split_cost(const CodeMap &map, const FunctionTree &tree,
                                     const Evidence &evidence);

} // namespace tlog

// Shares work evenly among the ranks.
#pragma once

#include "analysis/replay/scope.h"
#include "analysis/replay/work.h"

namespace tlog
{

// Changes `threads`, which hold the speedups so far.
void balance(const Trace &trace, const Protocol &protocol, const Balancing &balancing,
             const ScopeTimes &scope, std::vector<ThreadWork> &threads);

} // namespace tlog

// The points of a program that all ranks pass, between which work can be shared out.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// For each rank, equally many calls of its first thread: the blocking collectives of all ranks.
// With `each_step`, the calls that all ranks make equally often, if they come in one order.
std::vector<std::vector<CallId>> find_phases(const Trace &trace, bool each_step);

} // namespace tlog

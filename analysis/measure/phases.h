// The points of a program that all ranks pass, between which work can be shared out.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// For each rank, equally many calls of its first thread: the blocking collectives of all ranks.
// Those of other processes' ranks are left empty.
std::vector<Column<CallId>> find_phases(const Trace &trace);

} // namespace tlog

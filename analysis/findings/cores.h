// Whether the threads of a run had cores to spare, just enough, or too few.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// A sentence; empty if the trace does not tell its cores.
std::string describe_cores(const Trace &trace);

} // namespace tlog

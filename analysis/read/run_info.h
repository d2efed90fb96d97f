// Fills Trace::run.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// Adds what follows from the ranks: their number, threads, hosts and binding.
void describe_ranks(Trace &trace);

} // namespace tlog

// Reads the ranks of a source into a trace, in parallel.
#pragma once

#include "analysis/model/channels.h"
#include "analysis/model/trace.h"
#include "analysis/read/source.h"

namespace tlog
{

// Collective: each process reads its own ranks, and gets only their channels.
std::vector<RankChannels> read_ranks(const Source &source, Trace &trace, const Progress &progress);

} // namespace tlog

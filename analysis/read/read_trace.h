// Reads all ranks of a source into a trace, in parallel.
#pragma once

#include "analysis/match/channels.h"
#include "analysis/read/source.h"

namespace tlog
{

std::vector<RankChannels> read_ranks(const Source &source, Trace &trace, const Progress &progress);

// Sets Trace::span and Trace::active from the threads and ranks.
void find_span(Trace &trace);

} // namespace tlog

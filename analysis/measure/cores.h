// Whether the threads of a run had cores to spare, just enough, or too few.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

struct CrowdedHost {
    std::string name;
    std::uint32_t threads = 0;
    std::uint32_t cores = 0;
};

// A host with more threads than cores, if `spare` more cores were wanted for each rank.
std::optional<CrowdedHost> find_crowded_host(const Trace &trace, std::uint32_t spare = 0);

// A sentence; empty if the trace does not tell its cores.
std::string describe_cores(const Trace &trace);

} // namespace tlog

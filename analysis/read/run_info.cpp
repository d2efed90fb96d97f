#include "analysis/read/run_info.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tlog
{
namespace
{

// Says nothing of the number of ranks or of which cores they had, so that runs of different sizes
// under one policy agree.
std::string binding_of(const Trace &trace)
{
    std::set<std::uint32_t> sizes;
    bool has_unbound = false;
    for (const Rank &rank : trace.ranks) {
        if (!rank.cores || !rank.host_cores)
            continue;
        if (*rank.cores < *rank.host_cores)
            sizes.insert(*rank.cores);
        else
            has_unbound = true;
    }
    if (sizes.empty())
        return has_unbound ? "not bound" : "";
    return fmt::format(
        "{}{} for each {}", sizes.size() > 1 ? fmt::format("{} to ", *sizes.begin()) : "",
        wording::counted(*sizes.rbegin(), "core"), has_unbound ? "of some ranks" : "rank");
}

} // namespace

void describe_ranks(Trace &trace)
{
    RunInfo &run = trace.run;
    run.ranks = static_cast<std::uint32_t>(trace.ranks.size());
    run.binding = binding_of(trace);
    std::set<std::string_view> seen;
    for (const Rank &rank : trace.ranks) {
        run.threads = std::max(run.threads, rank.working_threads);
        if (!rank.host.empty() && seen.insert(rank.host).second)
            run.hosts.push_back(rank.host);
    }
}

} // namespace tlog

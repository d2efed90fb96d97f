#include "analysis/findings/cores.h"

#include "analysis/findings/detectors.h"
#include "analysis/findings/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{

std::string describe_cores(const Trace &trace)
{
    using wording::counted;
    const bool has_progress_thread = std::ranges::any_of(
        trace.ranks, [](const Rank &rank) { return rank.progress_thread.value_or(false); });
    if (const auto host = find_crowded_host(trace))
        return fmt::format("{}{} share {} on {}, so time without a core may pass for computing, "
                           "idling or overlap.",
                           counted(host->threads, "thread"),
                           has_progress_thread ? ", with MPI's progress threads," : "",
                           counted(host->cores, "core"), host->name);
    if (std::ranges::any_of(
            trace.ranks, [](const Rank &rank) { return !rank.host_cores || rank.lacks_threads; }))
        return "";
    if (has_progress_thread)
        return "Each thread has a core, MPI's progress threads too.";
    return find_crowded_host(trace, 1)
               ? "Each thread has a core, but a progress thread would have to share one."
               : "Each thread has a core, and a progress thread would get one too.";
}

} // namespace tlog

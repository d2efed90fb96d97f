#include "analysis/measure/cores.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace tlog
{

std::optional<CrowdedHost> find_crowded_host(const Trace &trace, std::uint32_t spare)
{
    const auto threads_of = [&](const Rank &rank) {
        // A helper that lives for a moment needs no core of its own.
        const auto first = trace.threads.begin() + rank.first_thread;
        const auto brief = std::count_if(first, first + rank.thread_count, [&](const Thread &one) {
            return one.working && !one.worker && one.number > 0 &&
                   one.span.length() < rank.active.length() / 100;
        });
        return rank.working_threads - static_cast<std::uint32_t>(brief) +
               std::max<std::uint32_t>(spare, rank.progress_thread.value_or(false));
    };
    std::map<std::string_view, CrowdedHost> hosts;
    std::map<std::string_view, std::uint32_t> allowed_cores;
    std::set<std::pair<std::string_view, std::string_view>> bindings;
    for (const Rank &rank : trace.ranks) {
        if (!rank.host_cores)
            continue;
        CrowdedHost &host = hosts[rank.host];
        host.name = rank.host;
        host.threads += threads_of(rank);
        // Ranks that are bound alike, as by taskset or a container, share those cores.
        if (rank.binding.empty() || bindings.emplace(rank.host, rank.binding).second)
            allowed_cores[rank.host] += rank.cores.value_or(*rank.host_cores);
        host.cores = std::min(*rank.host_cores, allowed_cores[rank.host]);
    }
    for (const auto &[name, host] : hosts)
        if (host.cores > 0 && host.threads > host.cores)
            return host;
    // A rank may be bound to too few cores, while others have some to spare.
    for (const Rank &rank : trace.ranks)
        if (rank.cores && threads_of(rank) > *rank.cores)
            return CrowdedHost{rank.host, threads_of(rank), *rank.cores};
    return std::nullopt;
}

std::string describe_cores(const Trace &trace)
{
    using wording::counted;
    const bool has_progress_thread = std::ranges::any_of(
        trace.ranks, [](const Rank &rank) { return rank.progress_thread.value_or(false); });
    const bool tells_preemption = !trace.threads.front().core_readings.empty();
    if (const auto host = find_crowded_host(trace))
        return fmt::format("{}{} share {} on {}, so time without a core may pass for {}"
                           "idling or overlap.",
                           counted(host->threads, "thread"),
                           has_progress_thread ? ", with MPI's progress threads," : "",
                           counted(host->cores, "core"), host->name,
                           tells_preemption ? "" : "computing, ");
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

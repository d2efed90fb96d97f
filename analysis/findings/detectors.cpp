#include "analysis/findings/detectors.h"

#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{

double evident_cost(const Cause &cause)
{
    return std::max(0.0, cause.cost_s - cause.no_progress_s - cause.below_clock_error_s);
}

std::map<PlaceId, std::vector<Blame>>
blames_by_call(const Causes &causes, const std::function<double(const Cause &)> &part_s)
{
    struct Sum {
        Blame blame;
        double largest_s = 0;
    };
    std::map<std::pair<PlaceId, RankId>, Sum> sums;
    for (const Cause &cause : causes.causes) {
        const double cost_s = part_s(cause);
        if (cause.before == none || cost_s <= 0)
            continue;
        auto &[blame, largest_s] = sums[{cause.before, cause.rank}];
        blame.rank = cause.rank;
        blame.tally +=
            {cause.waits, cost_s, cause.worst_s, cause.worst_thread, cause.worst_stretch};
        if (cost_s > largest_s) {
            largest_s = cost_s;
            blame.after = cause.after;
        }
    }
    std::map<PlaceId, std::vector<Blame>> by_call;
    for (auto &[key, sum] : sums) {
        if (2 * sum.largest_s < sum.blame.tally.cost_s)
            sum.blame.after = none;
        by_call[key.first].push_back(sum.blame);
    }
    for (auto &[place, blames] : by_call)
        std::stable_sort(blames.begin(), blames.end(), [](const Blame &a, const Blame &b) {
            return a.tally.cost_s > b.tally.cost_s;
        });
    return by_call;
}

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
    for (const Rank &rank : trace.ranks) {
        if (!rank.host_cores)
            continue;
        CrowdedHost &host = hosts[rank.host];
        host.name = rank.host;
        host.threads += threads_of(rank);
        host.cores = std::min(*rank.host_cores,
                              allowed_cores[rank.host] += rank.cores.value_or(*rank.host_cores));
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

Finding start_finding(const Trace &trace, FindingKind kind, RankId rank, PlaceId place,
                      const Tally &tally)
{
    Finding finding;
    finding.kind = kind;
    finding.rank = rank;
    finding.place = place;
    if (place != none)
        finding.site = site_label(trace, place);
    finding.cost_s = tally.cost_s;
    finding.worst_thread = tally.worst_thread;
    if (tally.worst_thread != none)
        finding.worst_rank = trace.threads[tally.worst_thread].rank;
    finding.worst = tally.worst;
    return finding;
}

} // namespace tlog

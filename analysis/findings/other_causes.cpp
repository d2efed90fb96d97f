// Waiting that is not for computing as such: missing progress, a slow call, a late start.
#include "analysis/findings/detectors.h"
#include "analysis/findings/wording.h"
#include "analysis/model/lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double least_share = 0.05;
// Ranks leave MPI_Init, and make their first connections, milliseconds apart.
constexpr double start_up_s = 0.02;
// A rank stands out if it causes this much of what all ranks cause at a place.
constexpr double dominance = 0.75;

// What the ranks cause at one place.
struct Group {
    Tally tally;
    const Cause *leader = nullptr;
    double leader_s = 0;
    std::vector<RankId> ranks;

    void add(const Cause &cause, double cost_s)
    {
        tally += tally_of(cause, cost_s);
        ranks.push_back(cause.rank);
        if (cost_s > leader_s) {
            leader = &cause;
            leader_s = cost_s;
        }
    }

    bool has_culprit() const { return leader_s >= dominance * tally.cost_s; }
};

Finding no_progress(const Trace &trace, const Group &group)
{
    const Cause &cause = *group.leader;
    Finding finding =
        start_finding(trace, FindingKind::no_progress, cause.rank, cause.before, group.tally);
    const bool alone = group.has_culprit();
    finding.title = alone ? fmt::format("Transfers stall while rank {} computes", cause.rank)
                          : "Transfers stall while ranks compute";
    finding.text = fmt::format("{} started a transfer, but {} outside MPI {}, and nothing moves "
                               "meanwhile, which causes {} "
                               "of waiting.",
                               alone ? fmt::format("Rank {} has", cause.rank)
                                     : capitalized(ranks(group.ranks)) + " have",
                               alone ? "stays" : "stay", stretch(trace, cause.after, cause.before),
                               duration(group.tally.cost_s));
    finding.evidence = {"This is inferred: nobody arrived late, yet the peers' calls ended only "
                        "after the rank's next entry into MPI."};
    finding.remedy = "Call MPI_Test on the requests now and then in that stretch, or even out its "
                     "length. A progress thread helps too, but only with a spare core.";
    return finding;
}

Finding slow_call(const Trace &trace, const Group &group)
{
    const Cause &cause = *group.leader;
    Finding finding = start_finding(trace, FindingKind::slow_call, cause.rank, cause.before,
                                    tally_of(cause, group.leader_s));
    const Function &function = function_of(trace, cause.before);
    finding.title = fmt::format("The others wait for rank {}'s {}", cause.rank, function.name);
    finding.text = fmt::format("Rank {} spends longer than the others in {}, which causes {} of "
                               "waiting.",
                               cause.rank, call(trace, cause.before), duration(finding.cost_s));
    finding.evidence = {"That time is the call's own work; the rank does not wait for a peer."};
    finding.remedy =
        function.role == Role::io
            ? "Spread the I/O over the ranks with collective calls, or make it non-blocking."
            : "Spread this traffic over the ranks; if one rank serves all the others, "
              "a collective does it in fewer steps.";
    return finding;
}

Finding late_rank(const Trace &trace, const Group &group)
{
    const Cause &cause = *group.leader;
    Finding finding = start_finding(trace, FindingKind::late_rank, cause.rank, cause.before,
                                    tally_of(cause, group.leader_s));
    finding.title = fmt::format("Rank {} arrives late", cause.rank);
    finding.text = fmt::format("Rank {} is late for {}, which causes {} of waiting.", cause.rank,
                               call(trace, cause.before), duration(finding.cost_s));
    finding.evidence = {"Neither its computing nor its calls explain this: it started later, was "
                        "not being recorded, or was writing its trace."};
    finding.remedy = "Look at this rank just before the worst instance, in tlogview or tlog dump.";
    return finding;
}

} // namespace

void detect_other_causes(const Inquiry &inquiry, Findings &findings)
{
    std::map<std::pair<PlaceId, PlaceId>, Group> stalls;
    std::map<std::pair<CauseKind, PlaceId>, Group> calls;
    for (const Cause &cause : inquiry.figures.causes.causes) {
        if (cause.before == none)
            continue;
        const double stalled_s =
            std::min(cause.no_progress_s, cause.cost_s - cause.below_clock_error_s);
        if (stalled_s > 0)
            stalls[{cause.after, cause.before}].add(cause, stalled_s);
        if (cause.kind != CauseKind::computing && evident_cost(cause) > 0)
            calls[{cause.kind, cause.before}].add(cause, evident_cost(cause));
    }
    for (auto &[ends, group] : stalls) {
        std::sort(group.ranks.begin(), group.ranks.end());
        group.ranks.erase(std::unique(group.ranks.begin(), group.ranks.end()), group.ranks.end());
        if (inquiry.matters(group.tally.cost_s, least_share, 2e-3))
            findings.push_back(no_progress(inquiry.trace, group));
    }
    for (const auto &[key, group] : calls)
        if (group.has_culprit() && inquiry.matters(group.leader_s, least_share, start_up_s))
            findings.push_back(key.first == CauseKind::transfer ? slow_call(inquiry.trace, group)
                                                                : late_rank(inquiry.trace, group));
}

} // namespace tlog

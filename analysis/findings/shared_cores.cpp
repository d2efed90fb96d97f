// Waiting that no rank explains, on a host with more threads than cores.
#include "analysis/findings/detectors.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

namespace tlog
{

void detect_shared_cores(const Inquiry &inquiry, Findings &findings)
{
    using namespace wording;
    constexpr double least_share = 0.15;
    const Trace &trace = inquiry.trace;
    const auto host = find_crowded_host(trace);
    if (!host)
        return;

    Tally tally;
    PlaceId costliest = none;
    double costliest_s = 0;
    for (const auto &[place, blames] :
         blames_by_call(inquiry.figures.causes.causes, evident_cost)) {
        Tally rest = total_of(blames);
        for (const Finding &finding : findings)
            if (finding.place == place && has_trait(finding.kind, finding_blames_rank))
                rest.cost_s -= finding.cost_s;
        // A finding may gather several calls, so a rest can be negative.
        tally += rest;
        if (rest.cost_s > costliest_s) {
            costliest = place;
            costliest_s = rest.cost_s;
        }
    }
    if (!inquiry.matters(tally.cost_s, least_share, shortest_wait_s))
        return;

    Finding finding = start_finding(trace, FindingKind::shared_cores, no_rank, costliest, tally);
    finding.title = "Ranks take turns on too few cores";
    finding.text = fmt::format("{} share {} on {}, and the ranks wait {} for whichever of them is "
                               "behind, most of all for its {}.",
                               counted(host->threads, "thread"), counted(host->cores, "core"),
                               host->name, duration(tally.cost_s), call(trace, costliest));
    const double preempted_s =
        split_waiting(inquiry.figures.code, inquiry.figures.causes).preempted_s;
    finding.evidence = {
        preempted_s > 0
            ? fmt::format("Ranks without a core cause {} of waiting.", duration(preempted_s))
            : "The trace does not tell when a rank had no core, so the work may be uneven too."};
    finding.remedy = "Trace a run that has a core for each thread.";
    findings.push_back(std::move(finding));
}

} // namespace tlog

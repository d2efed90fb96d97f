// Waiting that is not for computing as such: missing progress, a slow call, a late start.
#include "analysis/findings/detectors.h"
#include "analysis/measure/stalls.h"
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double stalled_share = 0.05;
constexpr double late_share = 0.1;
// Ranks leave MPI_Init, and make their first connections, milliseconds apart.
constexpr double start_up_s = 0.02;
// A rank stands out if it causes this much of what all ranks cause at a place.
constexpr double dominance = 0.75;

bool has_culprit(const std::vector<Blame> &blames)
{
    return blames.front().tally.cost_s >= dominance * total_of(blames).cost_s;
}

Finding no_progress(const Inquiry &inquiry, PlaceId place, const std::vector<Blame> &blames)
{
    const Trace &trace = inquiry.trace;
    const Blame &leader = blames.front();
    Finding finding =
        start_finding(trace, FindingKind::no_progress, leader.rank, place, total_of(blames));
    std::vector<RankId> all(blames.size());
    std::transform(blames.begin(), blames.end(), all.begin(),
                   [](const Blame &blame) { return blame.rank; });
    std::sort(all.begin(), all.end());
    const bool alone = has_culprit(blames);
    const bool by_turns = !alone && all.size() == trace.ranks.size();
    if (const auto share = imbalance_behind_stalls(trace, inquiry.selection, place)) {
        const std::string who = alone ? fmt::format("rank {}", leader.rank) : ranks(all);
        finding.late_ranks = alone ? std::vector{leader.rank} : all;
        finding.stretches = {place};
        finding.title = alone ? fmt::format("Rank {} makes the others wait", leader.rank)
                              : "Uneven work makes ranks wait";
        finding.text = fmt::format(
            "{} {} longer than {} peers, whose transfers stall while {} outside MPI {}. This "
            "imbalance causes {} of waiting.",
            by_turns ? "Now one rank and now another" : capitalized(who),
            alone || by_turns ? "computes" : "compute", alone || by_turns ? "its" : "their",
            alone || by_turns ? "it is" : "they are", stretch(trace, leader.after, place),
            duration(finding.cost_s));
        finding.evidence = {fmt::format(
            "The peers wait for want of progress (inferred), but with progress alone, {} of that "
            "waiting would only move to the next synchronisation.",
            percent(*share))};
        finding.remedy = fmt::format(
            "Even out the work{}. Calling MPI_Test meanwhile can gain little before that.",
            by_turns ? " of each step"
                     : ": move some from " + who + " to " + wording::others(trace, leader.rank));
        return finding;
    }
    finding.title = alone ? fmt::format("Transfers stall while rank {} computes", leader.rank)
                          : "Transfers stall while ranks compute";
    finding.text = fmt::format(
        "{} started a transfer, but {} outside MPI {}. Nothing moves meanwhile, which causes {} of "
        "waiting.",
        alone ? fmt::format("Rank {} has", leader.rank) : capitalized(ranks(all)) + " have",
        alone ? "stays" : "stay", stretch(trace, leader.after, place), duration(finding.cost_s));
    finding.evidence = {"This is inferred: nobody arrived late, yet the peers' calls ended only "
                        "after the rank's next entry into MPI."};
    finding.remedy = "Call MPI_Test on the requests now and then in that stretch, or even out its "
                     "length. " +
                     advice_on_progress_thread(trace, leader.rank);
    return finding;
}

Finding slow_call(const Trace &trace, PlaceId place, const Blame &blame)
{
    Finding finding = start_finding(trace, FindingKind::slow_call, blame.rank, place, blame.tally);
    const Function &function = function_of(trace, place);
    finding.title = fmt::format("The others wait for rank {}'s {}", blame.rank, function.name);
    finding.text = fmt::format("Rank {} spends longer than the others in {}, which causes {} of "
                               "waiting.",
                               blame.rank, call(trace, place), duration(finding.cost_s));
    finding.evidence = {"That time is the call's own work; the rank does not wait for a peer."};
    const Thread &thread = trace.threads[finding.worst_thread];
    const CallRef worst{finding.worst_thread, thread.calls.first_ending_after(finding.worst.begin)};
    const bool is_collective = std::ranges::any_of(completed_by(trace, worst), [&](OperationId id) {
        return trace.ranks[thread.rank].operations[id].kind == OperationKind::collective;
    });
    finding.remedy =
        function.role == Role::io
            ? "Spread the I/O over the ranks with collective calls, or make it non-blocking."
        : is_collective || trace.ranks.size() <= 2
            ? "See whether this rank has more data in the call than the others, or a costlier "
              "datatype or operator, and even that out."
            : "Spread this call's work over the ranks; if one rank serves all the others, "
              "a collective does it in fewer steps.";
    return finding;
}

Finding late_rank(const Trace &trace, PlaceId place, const Blame &blame)
{
    Finding finding = start_finding(trace, FindingKind::late_rank, blame.rank, place, blame.tally);
    finding.title = fmt::format("Rank {} arrives late", blame.rank);
    finding.text = fmt::format("Rank {} is late for {}, which causes {} of waiting.", blame.rank,
                               call(trace, place), duration(finding.cost_s));
    finding.evidence = {"Neither its computing nor its calls explain this: it started later, was "
                        "not being recorded, or was writing its trace."};
    finding.remedy = "Look at this rank just before the worst instance, in tlogview or tlog dump.";
    return finding;
}

} // namespace

void detect_other_causes(const Inquiry &inquiry, Findings &findings)
{
    const Causes &causes = inquiry.figures.causes;
    const auto stalled_s = [](const Cause &cause) {
        return std::min(cause.no_progress_s, cause.cost_s - cause.below_clock_error_s);
    };
    for (const auto &[place, blames] : blames_by_call(causes.causes, stalled_s))
        if (inquiry.matters(total_of(blames).cost_s, stalled_share, shortest_wait_s))
            findings.push_back(no_progress(inquiry, place, blames));

    for (const CauseKind kind : {CauseKind::transfer, CauseKind::unexplained}) {
        const auto part_s = [&](const Cause &cause) {
            return cause.kind == kind ? evident_cost(cause) : 0;
        };
        const auto describe = kind == CauseKind::transfer ? slow_call : late_rank;
        for (const auto &[place, blames] : blames_by_call(causes.causes, part_s))
            if (has_culprit(blames) &&
                inquiry.matters(blames.front().tally.cost_s, late_share, start_up_s))
                findings.push_back(describe(inquiry.trace, place, blames.front()));
    }
}

} // namespace tlog

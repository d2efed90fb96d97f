// Findings whose cost comes from one or two instances. These are the program's own if their code
// runs no more often, like a start-up; else the machine may have stalled.
#include "analysis/findings/detectors.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

struct Runs {
    std::uint64_t all = 0;
    std::uint64_t selected = 0;
};

// How often the worst instance's thread runs that stretch of code or region, or makes that call.
Runs runs_of(const Trace &trace, Interval range, const Finding &finding)
{
    Runs runs;
    const auto count = [&](Time begin, Time end) {
        ++runs.all;
        runs.selected += begin <= range.end && end >= range.begin ? 1 : 0;
    };
    const Thread &thread = trace.threads[finding.worst_thread];
    if (finding.kind == FindingKind::thread_imbalance) {
        const auto worst = std::ranges::find_if(thread.regions, [&](const Region &region) {
            return region.forked && region.begin == finding.worst.begin;
        });
        for (const Region &region : thread.regions)
            if (region.function == worst->function)
                count(region.begin, region.end);
        return runs;
    }
    const Calls &calls = thread.calls;
    const CallId next = calls.first_ending_after(finding.worst.begin);
    const bool is_stretch = next > 0 && next < calls.size() &&
                            calls.enter[next] >= finding.worst.end &&
                            finding.kind != FindingKind::late_rank;
    for (CallId call = 0; call < calls.size(); ++call) {
        if (!is_stretch && calls.place[call] == finding.place)
            count(calls.enter[call], calls.leave[call]);
        else if (is_stretch && call > 0 && calls.place[call] == calls.place[next] &&
                 calls.place[call - 1] == calls.place[next - 1])
            count(calls.leave[call - 1], calls.enter[call]);
    }
    return runs;
}

void tell(const Trace &trace, Interval range, Finding &finding)
{
    const bool is_one = 2 * finding.peaks.worst_s() > finding.cost_s;
    const double rare_s =
        std::min(finding.cost_s, is_one ? finding.peaks.worst_s() : finding.peaks.worst_two_s());
    if (2 * rare_s <= finding.cost_s)
        return;
    const auto [all, runs] =
        ask_owner(trace, finding.worst_rank, [&] { return runs_of(trace, range, finding); });
    if (all <= 2) {
        finding.evidence.push_back(fmt::format(
            trace.state == RunState::finished ? fmt::runtime("{} runs only {}.")
                                              : fmt::runtime("{} has run only {} so far."),
            rare_s > 0.95 * finding.cost_s ? "This code" : "Most of the cost comes from code that",
            all == 2 ? "twice" : "once"));
        return;
    }
    // These may be like all the others.
    if (runs <= 2) {
        finding.evidence.push_back(
            fmt::format("The selected time covers only {} of this code's {} instances.",
                        runs == 2 ? "two" : "one", number(all)));
        return;
    }
    // With only a few instances, any two of them make most of the cost.
    if (rare_s * static_cast<double>(runs) < (is_one ? 2 : 3) * finding.cost_s)
        return;
    finding.evidence.push_back(fmt::format("Just {} of {} instances {} {} of that cost.",
                                           is_one ? "one" : "two", number(runs),
                                           is_one ? "makes" : "make", duration(rare_s)));
    // Samples show that the program was at work, as for a checkpoint.
    if (!finding.code.empty())
        return;
    const char *how_often = is_one ? "once" : "twice";
    finding.title = finding.rank == no_rank
                        ? fmt::format("The run is held up {}", how_often)
                        : fmt::format("Rank {} is held up {}", finding.worst_rank, how_often);
    finding.remedy = "Trace again before you change anything. If the same step is slow again, "
                     "look at what is special about it; if not, the machine stalled.";
}

} // namespace

void tell_of_rare_instances(const Inquiry &inquiry, Findings &findings)
{
    for (Finding &finding : findings)
        if (finding.worst_thread != none && !is_hang(finding.kind) &&
            finding.kind != FindingKind::preempted && finding.kind != FindingKind::shared_cores)
            tell(inquiry.trace, inquiry.selection.range, finding);
}

} // namespace tlog

#include "analysis/whole_run/parts.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

void doubt_if_only_a_phase(const Summary &whole, Finding &finding)
{
    constexpr double about_even = 1.05;
    double own_s = 0, mean_s = 0;
    for (const RankSummary &rank : whole.ranks) {
        own_s = rank.rank == finding.rank ? rank.time[State::computing] : own_s;
        mean_s += rank.time[State::computing] / static_cast<double>(whole.ranks.size());
    }
    if (own_s > 0 && own_s <= about_even * mean_s)
        finding.remedy = fmt::format(
            "Move work only within this phase: over the whole run, rank {} computes for {}, and "
            "the mean rank for {}.",
            finding.rank, wording::duration(own_s), wording::duration(mean_s));
}

// A hang comes first. What else the last seconds show follows the findings of the whole run.
void add_last_seconds(const Trace &trace, WholeRun &run)
{
    if (trace.totals->has_moved_on)
        return;
    const Assessment &last = run.last_seconds;
    std::vector<Finding> &findings = run.figures.findings;
    run.figures.positions = last.positions;
    run.figures.open_calls = last.open_calls;
    const std::string period = "In the last " + wording::duration(last.summary.runtime_s);
    std::ptrdiff_t hangs = 0;
    for (Finding finding : last.findings) {
        if (is_hang(finding.kind)) {
            if (trace.totals->lacks_channels)
                finding.evidence.emplace_back("Messages may be paired wrongly: see the warning.");
            if (finding.kind == FindingKind::missing_partner)
                finding.evidence.emplace_back(
                    "A summary does not show a message that was sent with another tag or "
                    "communicator before the last seconds.");
            findings.insert(findings.begin() + hangs++, std::move(finding));
            run.figures.losses.clear(); // as in a trace, a hang outweighs them
            continue;
        }
        if (trace.totals->lacks_channels)
            continue;
        const auto whole = findings.end() - static_cast<std::ptrdiff_t>(run.recent_findings);
        const auto same = std::find_if(findings.begin(), whole, [&](const Finding &other) {
            return other.kind == finding.kind &&
                   (other.rank == finding.rank || other.kind == FindingKind::preempted);
        });
        finding.text = fmt::format("{}: {}", period, finding.text);
        if (same == whole) {
            if (finding.kind == FindingKind::slow_rank)
                doubt_if_only_a_phase(run.figures.summary, finding);
            findings.push_back(std::move(finding));
            ++run.recent_findings;
        } else if (!same->evidence.back().starts_with(period)) {
            // Its time without a core includes that in MPI, and could exceed the whole run's.
            if (finding.kind == FindingKind::preempted)
                finding.text = fmt::format("{}, the loss of cores costs {}.", period,
                                           wording::duration(finding.cost_s));
            same->evidence.push_back(finding.text);
        }
    }
}

} // namespace

bool selects_whole_run(const Trace &trace, const Selection &selection)
{
    return trace.totals && selection.region == none &&
           selection.range.begin <= trace.active.begin && selection.range.end >= trace.active.end;
}

WholeRun assess_whole_run(const Trace &trace, const Selection &selection, Assessment last_seconds)
{
    WholeRun run;
    run.last_seconds = std::move(last_seconds);
    run.figures.causes.caused_wait_s.resize(trace.ranks.size());
    whole_run::add_times(trace, selection, run);
    whole_run::add_calls(trace, run.figures);
    whole_run::add_code(trace, run);
    whole_run::add_findings(trace, run);
    add_last_seconds(trace, run);
    return run;
}

bool is_of_last_seconds(const WholeRun &run, const Finding &finding)
{
    const std::vector<Finding> &all = run.figures.findings;
    return is_hang(finding.kind) ||
           std::any_of(all.end() - static_cast<std::ptrdiff_t>(run.recent_findings), all.end(),
                       [&](const Finding &other) { return &other == &finding; });
}

} // namespace tlog

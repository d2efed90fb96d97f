#include "analysis/whole_run/parts.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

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
    drop_unknown_efficiencies(trace, selection, false, run.figures.summary);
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

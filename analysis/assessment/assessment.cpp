#include "analysis/assessment/assessment.h"

#include "analysis/findings/losses.h"
#include "analysis/hangs/diagnosis.h"
#include "analysis/hangs/stacks.h"
#include "analysis/model/spread.h"

#include <algorithm>

namespace tlog
{
namespace
{

void locate_ranks(const Trace &trace, const Selection &selection, Assessment &figures)
{
    // This reads a little of every rank, so one process does it for all.
    if (trace.processes->index() == 0)
        figures.positions = find_positions(trace);
    // A hang is at the end of the trace, so a selection that ends earlier, or is a region, has
    // none.
    if (selection.range.end >= trace.span.end && selection.region == none)
        figures.findings = diagnose_hang(trace, figures.positions);
    name_code_of_hangs(trace, figures.positions, figures.findings);
    figures.findings = all_gather(trace, std::move(figures.findings));
    std::erase_if(figures.positions,
                  [&](const Position &position) { return !selection.has_rank(position.rank); });
    for (const OpenCall &open : trace.open_calls)
        if (selection.has_rank(trace.threads[open.call.thread].rank))
            figures.open_calls.push_back(open);
}

// Findings of slowness are dropped for a call or a loop of polls that never ends: that is a hang.
bool is_symptom_of_hang(const std::vector<Position> &positions, const Finding &finding)
{
    if (!has_trait(finding.kind, finding_hang_symptom))
        return false;
    return std::any_of(positions.begin(), positions.end(), [&](const Position &position) {
        // A loop may take turns with several polls.
        const bool is_there = position.only_polls || (position.place == finding.place &&
                                                      position.activity != Activity::outside_mpi);
        return is_there && position.rank == finding.rank && finding.worst.end > position.since;
    });
}

// A rank seems late for no reason if it did its work during a summary's gap.
bool blames_gap(const Trace &trace, const Finding &finding)
{
    return trace.totals && finding.kind == FindingKind::late_rank &&
           finding.worst.begin < trace.totals->gap.end &&
           finding.worst.end > trace.totals->gap.begin;
}

void detect(const Trace &trace, const Selection &selection, const NetworkModel *network,
            Assessment &figures)
{
    const Inquiry inquiry = inquire(trace, selection, figures, network);
    Findings &findings = figures.findings;
    run_detectors(inquiry, findings);
    std::erase_if(findings, [&](const Finding &finding) {
        return is_symptom_of_hang(figures.positions, finding) || blames_gap(trace, finding);
    });
    for (Finding &finding : findings)
        finding.share = inquiry.total_s > 0 ? std::min(1.0, finding.cost_s / inquiry.total_s) : 0;
    figures.losses = explain_losses(inquiry, findings);
    // A hang has no end, so it outweighs any cost.
    std::stable_sort(findings.begin(), findings.end(), [](const Finding &a, const Finding &b) {
        return std::pair(is_hang(a.kind), a.cost_s) > std::pair(is_hang(b.kind), b.cost_s);
    });
}

// Limits a selection to the events after a summary's gap, or else to those before it.
Selection outside_gap(const Trace &trace, Selection selection)
{
    Interval &range = selection.range;
    if (trace.totals && range.end > trace.totals->gap.end)
        range.begin = std::max(range.begin, trace.totals->gap.end);
    else if (trace.totals)
        range.end = std::max(range.begin, std::min(range.end, trace.totals->gap.begin));
    return selection;
}

} // namespace

Assessment assess(const Trace &trace, const Selection &wanted, const Progress &progress,
                  const NetworkModel *network)
{
    const Selection selection = outside_gap(trace, wanted);
    const auto between = [&](double begin, double end) -> Progress {
        if (progress && !progress("Measuring", begin))
            throw Cancelled();
        return [=, &progress](const char *stage, double fraction) {
            return !progress || progress(stage, begin + fraction * (end - begin));
        };
    };

    Assessment figures;
    auto iterations = start_pass(trace, [&] { return find_iterations(trace, selection); });
    figures.summary = summarize(trace, selection, 50, between(0, 0.15));
    double compute_s = 0;
    for (const RankSummary &rank : figures.summary.ranks)
        compute_s +=
            rank.time[State::computing] / static_cast<double>(figures.summary.ranks.size());
    // The critical path cannot be limited to a region, so its computing would not be comparable.
    auto critical_path = start_pass(trace, [&] {
        return selection.region == none ? find_critical_path(trace, selection, compute_s)
                                        : CriticalPath();
    });
    figures.messages = measure_messages(trace, selection);
    figures.overlap = measure_overlap(trace, selection, between(0.25, 0.45), network);
    figures.threads = measure_threads(trace, selection, between(0.45, 0.5));
    figures.most_blocked = find_most_blocked(trace, selection);
    figures.causes = find_causes_in_code(trace, selection, between(0.55, 0.9), figures.code);
    figures.iterations = iterations.get();
    figures.critical_path = critical_path.get();
    if (progress && !progress("Looking for findings", 0.9))
        throw Cancelled();

    Code &code = figures.code;
    code.profile = profile_code(trace, *code.map, selection, figures.summary, code.waiting.paths);
    locate_ranks(trace, selection, figures);
    detect(trace, selection, network, figures);
    return figures;
}

} // namespace tlog

// The figures of a summarised run, from its totals. docs/summary.md says which are known.
#pragma once

#include "analysis/assessment/assessment.h"

namespace tlog
{

struct WholeRun {
    // All time in MPI but I/O stands as transfer, so waiting and its causes are unknown, not 0.
    // What needs single events is empty, but for positions, open calls and some findings.
    Assessment figures;
    std::size_t recent_findings = 0; // the last ones; they are of the last seconds
    Assessment last_seconds;
};

// Whether the selection needs the totals, and they can answer for it.
bool selects_whole_run(const Trace &trace, const Selection &selection);

// For a trace with totals. `last_seconds` is what assess() gives for the same ranks.
WholeRun assess_whole_run(const Trace &trace, const Selection &selection, Assessment last_seconds);

// Whether a finding comes from the last seconds, rather than from the totals.
bool is_of_last_seconds(const WholeRun &run, const Finding &finding);

} // namespace tlog

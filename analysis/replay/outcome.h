// A prediction, with the checks that say how far to trust it.
#pragma once

#include "analysis/replay/replay.h"

namespace tlog
{

struct Outcome {
    Replay changed;
    Time baseline = 0;                    // the unchanged replay's run time
    Time recorded = 0;                    // the part of the run that it covers
    std::optional<double> baseline_error; // a fraction of that
    // With a modelled network: the error of a replay on the line that fits the trace's messages.
    std::optional<CostLine> fitted;
    std::optional<double> model_error;
    // Unknown if the changed run stopped at another point than the unchanged one.
    std::optional<double> gain_s;
    bool is_upper_bound = false; // the gain is one
    std::uint64_t eager_limit = 0;
    std::string stop_reason;           // empty if the replay covers a whole run
    std::vector<std::string> warnings; // the trace's, and what the replay cannot model in it
};

// Throws TraceError for a trace without calls, and what replay() throws.
Outcome what_happens(const Trace &trace, const WhatIf &what_if, const Progress &progress = {});

} // namespace tlog

// What the tracer cost the run, by its own estimate.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// Over all ranks. A figure is unknown unless some rank has it.
struct TracerCost {
    std::optional<double> overhead_s;
    std::optional<double> largest_share; // of a rank's run time
    RankId costliest = no_rank;          // that rank
    std::optional<TracedCalls> calls;

    std::optional<double> fast_path_share() const; // of the repeated calls
};

TracerCost tracer_cost(const Trace &trace);

// Adds to Trace::warnings if the tracer took enough of a rank's time to distort the figures.
void warn_of_tracer_cost(Trace &trace);

} // namespace tlog

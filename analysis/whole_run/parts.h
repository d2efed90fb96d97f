// The steps of assess_whole_run(), in their order.
#pragma once

#include "analysis/measure/total_time.h"
#include "analysis/whole_run/whole_run.h"

namespace tlog::whole_run
{

// Summary::ranks, the efficiencies, the times of threads, and the use of cores.
void add_times(const Trace &trace, const Selection &selection, WholeRun &run);
// The profile of calls and regions, counts and bytes, and the messages.
void add_calls(const Trace &trace, Assessment &figures);
void add_code(const Trace &trace, WholeRun &run);
void add_findings(const Trace &trace, WholeRun &run);

// What the POP metrics need of the ranks.
struct Balance {
    double compute_s = 0; // summed
    double most_compute_s = 0;
    RankId busiest = no_rank;

    void add(RankId rank, double rank_compute_s);
    std::optional<Efficiency> efficiency(std::size_t ranks, double elapsed_s) const;
};

} // namespace tlog::whole_run

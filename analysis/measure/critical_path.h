// The chain of work that set the run time.
#pragma once

#include "analysis/measure/selection.h"

namespace tlog
{

struct PathStep {
    Time begin;
    Time end;
    ThreadId thread;
};

struct CriticalPath {
    Column<PathStep> steps;        // in time order, each beginning where the last ended
    std::vector<double> by_rank_s; // for every rank, its time on the path
    double compute_s = 0;          // the computing on the path
    // How much that exceeds the mean rank's computing, also if the slow rank keeps changing.
    double imbalance_s = 0;
};

// Runs back from the last selected rank to finish, within the selection's range, through any
// rank. The selection's region is ignored. `mean_compute_s` is that of a Summary of the range.
CriticalPath find_critical_path(const Trace &trace, const Selection &selection,
                                double mean_compute_s);

} // namespace tlog

// Finds the function that a user names.
#pragma once

#include "analysis/code/profile.h"
#include "analysis/replay/what_if.h"

namespace tlog::cli
{

// A function or region, and its time in the recorded run, outside MPI.
struct NamedFunction {
    WorkScope scope;
    std::string name;
    std::string label;
    double mean_s = 0; // over the ranks
    double most_s = 0;
    RankId busiest = 0;
    std::optional<std::uint64_t> samples; // none for a region, whose time is exact
};

// Throws UsageError, which names the functions that the user may have meant.
NamedFunction find_function(const Trace &trace, const std::string &name);

} // namespace tlog::cli

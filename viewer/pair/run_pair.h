// Two runs, and what `tlog compare` says of them.
#pragma once

#include "analysis/compare/compare.h"
#include "viewer/model/session.h"

#include <array>

namespace tlog::view
{

struct RunPair {
    std::array<std::shared_ptr<const Run>, 2> runs; // A and B
    std::string headline;
    Spending change; // of the mean over the ranks
    std::vector<RunVerdict> verdicts;
};

// Throws TraceError or Cancelled.
RunPair load_pair(const std::string &a, const std::string &b, const Progress &progress,
                  const Naming &naming = {});

// Gives both sessions one scale, on which the runs begin together. From then on each follows the
// other's view, look and order of ranks, so they must live equally long.
void link_sessions(Session &a, Session &b);

} // namespace tlog::view

// Two runs, and what `tlog compare` says of them.
#pragma once

#include "analysis/compare/compare.h"
#include "viewer/model/session.h"

#include <array>

class QTabWidget;

namespace tlog::view
{

struct RunPair {
    std::array<std::shared_ptr<const Run>, 2> runs; // A and B
    std::array<Profile, 2> profiles;
    RunComparison comparison; // points into the profiles
};

// Throws Cancelled.
std::shared_ptr<const RunPair> compare_runs(std::shared_ptr<const Run> a,
                                            std::shared_ptr<const Run> b, const Progress &progress);

// Gives both sessions one scale, on which the runs begin together. From then on each follows the
// other's view, look and order of ranks, so they must live equally long.
void link_sessions(Session &a, Session &b);

// The tables of `tlog compare`, a tab each. A click on a row selects its subject in both runs.
QTabWidget *make_changes(const RunPair &pair, Session &a, Session &b);

} // namespace tlog::view

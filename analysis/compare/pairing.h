// Finds the same call in two versions of a program, also when its line has moved.
#pragma once

#include "analysis/compare/profile.h"

namespace tlog
{

// One of the two is null for a call that only one run makes.
struct SitePair {
    const SiteProfile *a = nullptr;
    const SiteProfile *b = nullptr;
    Spending clear_change{}; // see RunComparison
};

// Every site is in exactly one pair.
std::vector<SitePair> pair_sites(const std::vector<SiteProfile> &a,
                                 const std::vector<SiteProfile> &b);

} // namespace tlog

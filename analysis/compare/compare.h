// What changed from run A to run B. docs/compare.md defines the figures.
#pragma once

#include "analysis/compare/functions.h"
#include "analysis/compare/pairing.h"

namespace tlog
{

// A stable kind, for JSON, and a sentence.
struct RunVerdict {
    std::string kind;
    std::string text;
};

struct RunComparison {
    std::string headline;                 // the two run times, in words
    std::optional<double> runtime_change; // a fraction of A's; unknown if that is 0
    std::vector<SitePair> sites;          // the largest change first; they point into the profiles
    std::vector<SitePair> paths;          // likewise; empty unless both runs have call paths
    std::vector<FunctionChange> functions;
    std::vector<RunVerdict> verdicts;
    std::vector<std::string> warnings;
};

RunComparison compare(const Profile &a, const Profile &b);

// B's less A's; unknown where either is.
Spending change_of(const Spending &a, const Spending &b);
Spending change_of(const SitePair &site);
Spending spending_at(const SiteProfile *site); // all 0 for a call that the run does not make

// "halo.c:61 > 74" for a call that moved, "A: halo.c:61" for one that only A makes.
std::string place_label(const SitePair &site);

double size_of(const Spending &change); // of a change, to sort by

} // namespace tlog

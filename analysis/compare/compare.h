// What changed from run A to run B. docs/scaling.md defines the figures.
#pragma once

#include "analysis/compare/functions.h"
#include "analysis/compare/pairing.h"
#include "analysis/wording/run.h"

namespace tlog
{

// A stable kind, for JSON, and a sentence.
struct RunVerdict {
    std::string kind;
    std::string text;
};

// A clear change is B's less A's, with 0 for each figure that lies within the spread of the
// repeats.
struct RunComparison {
    std::string headline;                 // the two run times, in words
    std::optional<double> runtime_change; // a fraction of A's; unknown if that is 0
    Difference runtime;
    std::string noise;                        // a sentence on how far the figures can be trusted
    Spending clear_change;                    // of the mean over the ranks
    std::vector<Spending> clear_rank_changes; // of the ranks that both have
    std::vector<wording::RunDifference> differences; // in how they were run; A's value, then B's
    std::vector<SitePair> sites; // the largest change first; they point into the profiles
    std::vector<SitePair> paths; // likewise; empty unless both runs have call paths
    std::vector<FunctionChange> functions;
    std::vector<RunVerdict> verdicts;
    std::vector<std::string> warnings;
};

RunComparison compare(const Profile &a, const Profile &b);

// Whether B takes more than `limit`, a fraction, longer than A. A change within the spread of
// repeats counts as none. Unknown unless all runs are complete and took some time.
std::optional<bool> exceeds(const Profile &a, const Profile &b, const RunComparison &comparison,
                            double limit);

// What differs between runs that should be alike, as "Command, OMP_NUM_THREADS"; or empty.
std::string unlike_facts(std::span<const RunInfo *const> repeats);

// B's less A's; unknown where either is.
Spending change_of(const Spending &a, const Spending &b);
Spending change_of(const SitePair &site);
Spending spending_at(const SiteProfile *site); // all 0 for a call that the run does not make

// "halo.c:61 > 74" for a call that moved, "A: halo.c:61" for one that only A makes.
std::string place_label(const SitePair &site);

// The standard deviation of the repeats' means over the ranks; unknown for a single run.
Spending spread_of(const Profile &run);

double size_of(const Spending &change); // of a change, to sort by

} // namespace tlog

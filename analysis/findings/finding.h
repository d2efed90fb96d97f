// Something worth changing in a program, in words. docs/report.md gives the thresholds.
#pragma once

#include "analysis/findings/kinds.h"
#include "analysis/measure/peaks.h"

#include <string>
#include <vector>

namespace tlog
{

// The strings are plain text, and hold names from the trace as they are.
struct Finding {
    FindingKind kind = FindingKind::slow_rank;
    RankId rank = no_rank; // the rank to look at; no_rank if none stands out
    PlaceId place = none;  // the call to look at
    std::string site;      // its label; empty if it is unknown
    double cost_s = 0;     // summed over the ranks that pay
    double share = 0;      // of the selected ranks' time

    // Where its cost is waiting for computing: the sorted ranks that are late, and the calls that
    // end their stretches of code. No call means any.
    std::vector<RankId> late_ranks;
    std::vector<PlaceId> stretches;
    // How many times as long as the others a slow rank takes, in the function that makes most of
    // the cost or else in its stretch. 0 if they hardly run that code.
    double contrast = 0;
    // The function to change, if one stands out.
    RoutineId routine = none; // in CodeMap::routines()
    std::string code;
    std::string code_site;

    std::string title; // a few words, without the site or the cost
    std::string text;  // stands alone: who, where, and how many seconds
    std::vector<std::string> evidence;
    std::string remedy;

    // Its costliest instance.
    RankId worst_rank = no_rank;
    ThreadId worst_thread = none;
    Interval worst;
    Peaks peaks;
};

} // namespace tlog

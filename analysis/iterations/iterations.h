// The iterations of the program's main loop. docs/report.md defines the figures.
#pragma once

#include "analysis/measure/selection.h"

#include <span>

namespace tlog
{

// What the selected ranks did during an iteration.
struct IterationCost {
    double compute_s = 0; // these two are means over the ranks
    double wait_s = 0;
    double most_compute_s = 0;
    RankId busiest = no_rank;
};

struct Iterations {
    Column<Interval> times;     // of those wholly in the selection; empty if there is no loop
    std::size_t first = 0;      // how many came before them
    PlaceId marker = none;      // a call that marks an iteration
    RankId only_rank = no_rank; // whose loop it is, if other ranks have another

    // These three and the iterations add up to the selected range.
    Time before = 0;
    Time between = 0; // between two runs of the loop
    Time after = 0;

    // The first iteration took far longer than the next ones, and is not in the figures below.
    bool has_warm_up = false;
    Time median = 0;
    Time shortest = 0;
    Time longest = 0;
    Time low = 0;  // a tenth are shorter
    Time high = 0; // a tenth are longer
    // The medians of the first and of the last fifth; 0 if there are too few.
    Time early = 0;
    Time late = 0;
    std::vector<std::size_t> worst; // in `times`: the few longest that stand out, longest first
    std::vector<IterationCost> worst_costs;
};

Iterations find_iterations(const Trace &trace, const Selection &selection);

// `times` are sorted and disjoint. Walks only the calls within them.
Column<IterationCost> costs_of(const Trace &trace, const Selection &selection,
                               std::span<const Interval> times);

} // namespace tlog

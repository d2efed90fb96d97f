// What groups of ranks do in equal steps of time. Its size does not depend on the trace's.
#pragma once

#include "analysis/index/coverage.h"
#include "analysis/whole_run/whole_run.h"

namespace tlog::index
{

struct RankOverview {
    // Each `State` is a category, and these follow. State::outside stays empty.
    static constexpr Category finished_early = state_count, unfinished = state_count + 1;

    struct Row {
        std::vector<RankId> ranks;
        // By category, then by column: the mean share of the ranks' time. Empty if it is all 0.
        std::vector<std::vector<float>> shares;
    };

    Interval range;
    std::size_t columns = 0;
    std::vector<Row> rows; // none if there is no time to show
    // In a trace without calls, the categories are these outermost regions, and then all others.
    std::vector<FunctionId> regions;
};

struct OverviewSize {
    std::size_t rows;
    std::size_t columns;
    std::size_t shares; // in all rows, columns and categories
};

// Collective. `summary` is that of the selection.
RankOverview rank_overview(const Trace &trace, const Selection &selection, const Summary &summary,
                           OverviewSize most);

// From a summary's totals, in which all time in MPI stands as transfer.
RankOverview rank_overview(const Trace &trace, const WholeRun &run, OverviewSize most);

} // namespace tlog::index

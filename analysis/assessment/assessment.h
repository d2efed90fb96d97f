// Every figure and finding of a selection in one call, so that the report and the viewer agree.
#pragma once

#include "analysis/findings/figures.h"
#include "analysis/findings/finding.h"
#include "analysis/hangs/positions.h"
#include "analysis/iterations/iterations.h"

namespace tlog
{

struct Conclusions {
    Iterations iterations;
    std::vector<OpenCall> open_calls; // of the selected ranks
    std::vector<Position> positions;  // where the selected ranks were, if the run did not end
    std::vector<Finding> findings;    // hangs, then costliest first; empty if nothing is wrong
    // Where the time of an inefficient run goes, if the findings do not account for most of it.
    std::vector<std::string> losses;
};

struct Assessment : Figures, Conclusions {
    template <class Archive>
    void serialize(Archive &archive)
    {
        archive(static_cast<Figures &>(*this), static_cast<Conclusions &>(*this));
    }
};

// Collective; only process 0 gets the positions, and the findings as they bear on them.
// Of a summary, it covers only the selected time that has all its events. Throws Cancelled.
Assessment assess(const Trace &trace, const Selection &selection = {},
                  const Progress &progress = {}, const NetworkModel *network = nullptr);

} // namespace tlog

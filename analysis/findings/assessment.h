// Every figure and finding of a selection in one call, so that the report and the viewer agree.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/hangs/positions.h"
#include "analysis/measure/causes.h"
#include "analysis/measure/critical_path.h"
#include "analysis/measure/messages.h"
#include "analysis/measure/summary.h"
#include "analysis/measure/threads.h"
#include "analysis/overlap/overlap.h"

namespace tlog
{

struct Assessment {
    Summary summary;
    Causes causes;
    Messages messages;
    Overlap overlap;
    Threads threads;
    CriticalPath critical_path;       // empty if a region is selected
    std::vector<OpenCall> open_calls; // of the selected ranks
    std::vector<Position> positions;  // where the selected ranks were, if the run did not end
    std::vector<Finding> findings;    // hangs, then costliest first; empty if nothing is wrong
};

// Throws Cancelled.
Assessment assess(const Trace &trace, const Selection &selection = {},
                  const Progress &progress = {}, const NetworkModel *network = nullptr);

} // namespace tlog

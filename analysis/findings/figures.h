// All that is measured of a selection, which is what the detectors look at.
#pragma once

#include "analysis/code/code.h"
#include "analysis/measure/causes.h"
#include "analysis/measure/critical_path.h"
#include "analysis/measure/messages.h"
#include "analysis/measure/summary.h"
#include "analysis/measure/threads.h"
#include "analysis/overlap/overlap.h"

namespace tlog
{

struct Figures {
    Summary summary;
    Causes causes;
    Code code;
    Messages messages;
    Overlap overlap;
    Threads threads;
    BlockedStretch most_blocked;
    CriticalPath critical_path; // empty if a region is selected
};

} // namespace tlog

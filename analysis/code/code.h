// All that is known of the code behind a selection's time.
#pragma once

#include "analysis/code/profile.h"

#include <memory>

namespace tlog
{

struct Code {
    std::shared_ptr<const CodeMap> map; // it refers to the trace
    CodeProfile profile;
    CodeCauses waiting;        // with the other kinds of Cause, it adds up to all waiting
    CodeCauses finished_early; // what keeps ranks at work after others are done
};

// find_causes(), which also fills all of `code` but its profile.
Causes find_causes_in_code(const Trace &trace, const Selection &selection, const Progress &progress,
                           Code &code);

// The parts of the selected waiting, which add up to all of it.
struct WaitingByCause {
    double functions_s = 0;
    double preempted_s = 0;
    double blocked_s = 0;
    double unclear_s = 0; // computing in which nothing stands out
    double other_s = 0;   // slow calls, later starts and pauses
};

WaitingByCause split_waiting(const Code &code, const Causes &causes);

} // namespace tlog

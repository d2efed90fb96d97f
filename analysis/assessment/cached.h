#pragma once

#include "analysis/assessment/assessment.h"

namespace tlog
{

// assess(), from the cache if the trace is kept there. The result must not outlive the trace.
Assessment cached_assessment(const Trace &trace, const Selection &selection = {},
                             const Progress &progress = {}, const NetworkModel *network = nullptr);

} // namespace tlog

// Why a job hangs.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/hangs/positions.h"

namespace tlog
{

// `positions` are those of all ranks. A finding costs the time that its ranks have waited so far.
// Collective: process 0 has the positions and gets the findings, and the others search for it.
std::vector<Finding> diagnose_hang(const Trace &trace, const std::vector<Position> &positions);

} // namespace tlog

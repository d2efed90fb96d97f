// What a rank that is outside MPI was last seen doing.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/hangs/positions.h"

namespace tlog
{

// The latest sample since the rank left MPI; null if there is none.
const Sample *last_sample(const Trace &trace, const Position &position);

// Innermost first, as "solve (a.c:3)".
std::vector<std::string> stack_of(const Trace &trace, const Sample &sample);

// Names the code of the ranks that others hang for.
void name_code_of_hangs(const Trace &trace, const std::vector<Position> &positions,
                        std::vector<Finding> &findings);

} // namespace tlog

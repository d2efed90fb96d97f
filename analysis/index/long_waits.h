// The waits that a true picture would dilute, and that a reader must not miss.
#pragma once

#include "analysis/model/trace.h"

namespace tlog::index
{

struct LongWait {
    Interval time;
    CallRef call;
};

// The rare long waits, longest first and at most `most`: those of more than 8 times the length
// that 99 % of all waits stay under, rounded up to a power of two. Where there are under 200
// waits, the longest is left out of that length. Collective.
std::vector<LongWait> find_long_waits(const Trace &trace, std::size_t most);

} // namespace tlog::index

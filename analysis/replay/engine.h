// The core of a replay.
#pragma once

#include "analysis/replay/replay.h"

#include <algorithm>

namespace tlog
{

// Fills all but Replay::recorded and Replay::predicted. A spin's polls all lie at its entry.
Replay find_times(const Trace &trace, const Protocol &protocol, const WhatIf &what_if,
                  const Progress &progress);

// Where a thread's part in the run time ends.
inline Time last_moment(const Trace &trace, const Thread &thread)
{
    const Time end = trace.ranks[thread.rank].active.end;
    return thread.number == 0 ? end : std::min(end, thread.span.end);
}

} // namespace tlog

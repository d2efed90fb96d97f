// Repairs what is left of the clocks' error, so that nothing is received before it was sent.
#pragma once

#include "analysis/model/lookup.h"

#include <functional>

namespace tlog
{

// Does nothing to a trace whose order is sound. Sets Rank::clock_repair, counters and a warning.
void repair_clocks(Trace &trace);

// Gives each rank the offset and drift that its matched operations call for.
void fit_clocks(Trace &trace);

// Replaces every time of a thread. `map` must never decrease.
void retime(Trace &trace, ThreadId thread, const std::function<Time(Time)> &map);

// Whether no member can end this collective before the last one has arrived.
inline bool needs_every_member(const Trace &trace, const Rank &rank, const Operation &operation)
{
    if (operation.has(operation_neighborhood) ||
        trace.communicators[operation.comm].first_group != 0)
        return false;
    switch (trace.collectives[operation.match].kind) {
    case CollectiveKind::barrier:
        return true;
    case CollectiveKind::allreduce:
    case CollectiveKind::allgather:
    case CollectiveKind::alltoall:
        return rank.collective_details[operation.tag].received > 0;
    default:
        return false;
    }
}

inline bool has_known_start(const Operation &operation)
{
    return !operation.has(operation_start_unknown);
}

inline bool has_known_end(const Operation &operation)
{
    return operation.end != none &&
           !operation.has(operation_end_unknown | operation_released | operation_cancelled);
}

} // namespace tlog

// Repairs what is left of the clocks' error, so that nothing is received before it was sent.
#pragma once

#include "analysis/model/lookup.h"

#include <functional>

namespace tlog
{

// Moves no time if the clocks are well known and the order is sound. Sets what Rank says of its
// clock, counters and warnings.
void repair_clocks(Trace &trace);

// Gives each clock the offset, drift and error that its matched operations call for.
void fit_clocks(Trace &trace);

// Replaces every time of a thread. `map` must never decrease.
void retime(Trace &trace, ThreadId thread, const std::function<Time(Time)> &map);

// By how much two ranks' times may be off against each other. Other tools give no bound, and their
// clocks are trusted.
inline Time clock_error_between(const Trace &trace, const Rank &one, const Rank &other)
{
    if (one.clock == other.clock)
        return 0;
    if (trace.format == Format::tlog && !(one.clock_error && other.clock_error) &&
        one.host != other.host)
        return forever;
    return one.clock_error.value_or(0) + other.clock_error.value_or(0);
}

// With threads, the order in which racing calls met is a guess, which must not move a good clock.
inline bool is_clock_error(const Rank &receiver, const Rank &sender, Time excess)
{
    if ((receiver.working_threads == 1 && sender.working_threads == 1) || !receiver.clock_error ||
        !sender.clock_error)
        return true;
    return excess <= *receiver.clock_error + *sender.clock_error;
}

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

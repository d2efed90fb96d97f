// The time in and between one thread's calls, for detectors that walk them.
#pragma once

#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{

// An interval's length without the tracer's own time, pauses and idling.
inline Time net_length(const Thread &thread, Interval interval)
{
    Time length = interval.length();
    auto interlude = std::partition_point(
        thread.interludes.begin(), thread.interludes.end(),
        [&](const Interlude &candidate) { return candidate.end <= interval.begin; });
    for (; interlude != thread.interludes.end() && interlude->begin < interval.end; ++interlude)
        length -=
            std::min(interlude->end, interval.end) - std::max(interlude->begin, interval.begin);
    return length;
}

// The computing between a call and the one before it.
inline Time computing_before(const Thread &thread, CallId call)
{
    return net_length(thread, {thread.calls.leave[call - 1], thread.calls.enter[call]});
}

// A call's time without its waiting, which has a cause and a finding of its own.
inline Time transfer_in(const Thread &thread, CallId call)
{
    const Time length = net_length(thread, {thread.calls.enter[call], thread.calls.leave[call]});
    return std::max<Time>(0, length - waiting_in(thread, call));
}

// A rank's times are means over its working threads.
inline double rank_seconds(const Trace &trace, const Thread &thread, Time time)
{
    return seconds(time) / trace.ranks[thread.rank].working_threads;
}

} // namespace tlog

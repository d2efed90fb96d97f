// The time in and between one thread's calls, for detectors that walk them.
#pragma once

#include "analysis/model/lookup.h"
#include "analysis/model/outages.h"

#include <algorithm>

namespace tlog
{

// An interval's length without the tracer's own time, pauses and preemption. A thread that idles
// between two calls waits for its OpenMP team's computing, which counts as its own.
inline Time net_length(const Thread &thread, Interval interval)
{
    Time length = interval.length() - preempted_in(thread, interval);
    auto interlude = std::partition_point(
        thread.interludes.begin(), thread.interludes.end(),
        [&](const Interlude &candidate) { return candidate.end <= interval.begin; });
    for (; interlude != thread.interludes.end() && interlude->begin < interval.end; ++interlude)
        if (interlude->state != State::idle)
            length -=
                std::min(interlude->end, interval.end) - std::max(interlude->begin, interval.begin);
    return length;
}

// The computing between a call and the one before it.
inline Time computing_before(const Thread &thread, CallId call)
{
    return net_length(thread, {thread.calls.leave[call - 1], thread.calls.enter[call]});
}

// A call's time without its waiting, which other findings explain.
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

// An operation's part of the transfer in the calls that start and end it, each shared evenly.
inline double operation_cost(const Trace &trace, RankId rank, const Operation &operation)
{
    const auto share_of = [&](CallRef call) {
        const OperationRange started = started_by(trace, call);
        const std::size_t sharers = std::max<std::size_t>(
            {1, started.end - started.begin, completed_by(trace, call).size()});
        const Thread &thread = trace.threads[call.thread];
        return rank_seconds(trace, thread, transfer_in(thread, call.call)) /
               static_cast<double>(sharers);
    };
    const CallRef start = start_of(trace.ranks[rank], operation),
                  end = end_of(trace.ranks[rank], operation);
    return share_of(start) + (end && end != start ? share_of(end) : 0);
}

} // namespace tlog

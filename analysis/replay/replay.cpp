#include "analysis/replay/replay.h"

#include "analysis/replay/engine.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <array>

namespace tlog
{
namespace
{

Time in_proportion(Time time, Interval from, Interval to)
{
    if (from.length() == 0)
        return to.begin;
    return to.begin + static_cast<Time>(static_cast<__int128>(time - from.begin) * to.length() /
                                        from.length());
}

void spread_spins(const Calls &calls, const Column<Spin> &spins, Column<Time> &times)
{
    for (const Spin &spin : spins) {
        if (exit_moment(spin.last) >= times.size())
            break;
        const Interval from = {calls.enter[spin.first], calls.leave[spin.last]};
        const Interval to = {times[entry_moment(spin.first)], times[exit_moment(spin.last)]};
        for (CallId call = spin.first; call < spin.last; ++call) {
            times[exit_moment(call)] = in_proportion(calls.leave[call], from, to);
            times[entry_moment(call + 1)] = in_proportion(calls.enter[call + 1], from, to);
        }
    }
}

// The last recorded moment that a thread reached.
Time reach_of(const Trace &trace, const Protocol &protocol, ThreadId id, const Track &track)
{
    const Thread &thread = trace.threads[id];
    const std::size_t known = track.times.size();
    const Time end = last_moment(trace, thread);
    if (known == entry_moment(thread.calls.size()))
        return end;
    if (known == 0)
        return distant_past;
    const auto call = static_cast<CallId>((known - 1) / 2);
    return std::min(end, known % 2 == 1 ? protocol.entry_of({id, call}) : thread.calls.leave[call]);
}

std::string cause_of(const Stop &stop)
{
    const std::string peer = stop.peer == no_rank ? "a peer" : fmt::format("rank {}", stop.peer);
    switch (stop.kind) {
    case StopKind::unfinished_call:
        return "which has not returned";
    case StopKind::unmatched_receive:
        return "whose message from " + peer + " is unmatched: its send is not in the trace";
    case StopKind::incomplete_collective:
        return "which the trace lacks on some of its ranks";
    default:
        return "which waits for " + peer + " in a circle of waits";
    }
}

} // namespace

Time Replay::time_of(const Trace &trace, ThreadId thread, Time recorded_time) const
{
    if (!is_replayed(trace.threads[thread]))
        thread = trace.ranks[trace.threads[thread].rank].first_thread;
    const Calls &own = trace.threads[thread].calls;
    const Track &track = tracks[thread];
    const Column<Time> &times = track.times;
    const CallId call = own.last_entered_by(recorded_time);
    if (call == none)
        return track.origin.end + work.length(thread, {track.origin.begin, recorded_time});
    if (exit_moment(call) >= times.size())
        return times.empty() ? track.origin.end : times.back();
    const Interval now = {times[entry_moment(call)], times[exit_moment(call)]};
    if (recorded_time < own.leave[call])
        return in_proportion(recorded_time, {own.enter[call], own.leave[call]}, now);
    return now.end + work.length(thread, {own.leave[call], recorded_time});
}

Replay replay(const Trace &trace, const Protocol &protocol, const WhatIf &what_if,
              const Progress &progress)
{
    Replay result = find_times(trace, protocol, what_if, progress);
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        const Thread &thread = trace.threads[id];
        Track &track = result.tracks[id];
        spread_spins(thread.calls, protocol.spins(id), track.times);
        const Time reach = reach_of(trace, protocol, id, track);
        if (!is_replayed(thread) || reach == distant_past ||
            trace.ranks[thread.rank].active.length() == 0)
            continue;
        Time end =
            result.time_of(trace, id, reach) + result.work.added_before(id, thread.calls.size());
        if (!track.late_waits.empty())
            end = std::max(end, track.late_waits.back().when.end);
        result.recorded = std::max(result.recorded, reach - trace.active.begin);
        result.predicted = std::max(result.predicted, end - trace.active.begin);
    }
    return result;
}

std::string stop_reason(const Trace &trace, const Replay &replay)
{
    if (replay.stops.empty()) {
        if (trace.complete)
            return {};
        return trace.state == RunState::running ? "The trace ends while the job is still running."
                                                : "The trace ends before the run did.";
    }
    const Stop &stop = replay.stops.front();
    const std::size_t others = replay.stops.size() - 1;
    const bool has_threads = trace.threads.size() > trace.ranks.size();
    return fmt::format(
        "Rank {} stops at {:.6f} s in {}, {}{}.", trace.threads[stop.call.thread].rank,
        seconds(enter_of(trace, stop.call)), wording::call(trace, place_of(trace, stop.call)),
        cause_of(stop),
        others == 0
            ? ""
            : fmt::format("; {} {} too",
                          wording::counted(others, has_threads ? "other thread" : "other rank"),
                          others == 1 ? "stops" : "stop"));
}

const char *name_of(StopKind kind)
{
    return std::array{"unfinished_call", "unmatched_receive", "incomplete_collective",
                      "stopped_peer", "circle"}
        .at(static_cast<std::size_t>(kind));
}

} // namespace tlog

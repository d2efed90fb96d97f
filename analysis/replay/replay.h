// Runs a trace's computing and communication again, in simulated time.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/mesh/statistics.h"
#include "analysis/replay/needs.h"
#include "analysis/replay/work.h"

namespace tlog
{

enum class StopKind : std::uint8_t {
    unfinished_call,
    unmatched_receive,
    incomplete_collective,
    stopped_peer, // it needs a thread that stopped
    circle,       // no thread stopped by itself, yet none can go on
};

const char *name_of(StopKind kind); // stable, for JSON

// Where a thread could not go on.
struct Stop {
    CallRef call;
    StopKind kind = StopKind::circle;
    RankId peer = no_rank;
};

// Where overlapped calls are waited for at last.
struct LateWait {
    CallId first;  // of those calls
    CallId before; // the call that follows the wait; may be Calls::size()
    Interval when;
};

// A thread's new times.
struct Track {
    Interval origin;    // where it begins: in the recorded run, and in this one
    Column<Time> times; // by Moment, as far as it came
    Column<LateWait> late_waits;
};

struct Replay {
    // Both run from the start of Trace::active to the last point that the replay reached.
    Time recorded = 0;
    Time predicted = 0;
    std::uint64_t calls = 0;   // that it came through
    std::vector<Stop> stops;   // first causes first
    std::vector<Track> tracks; // by thread
    Work work;
    std::optional<mesh::Statistics> mesh;

    // When a recorded moment of a thread comes; never beyond the point where the thread stopped.
    Time time_of(const Trace &trace, ThreadId thread, Time recorded_time) const;
};

// Always ends. Throws Cancelled, or std::invalid_argument for a packet network that is unfit.
Replay replay(const Trace &trace, const Protocol &protocol, const WhatIf &what_if,
              const Progress &progress = {});

// One sentence on why a replay does not cover a whole run; empty if it does.
std::string stop_reason(const Trace &trace, const Replay &replay);

} // namespace tlog

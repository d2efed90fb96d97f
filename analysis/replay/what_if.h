// The changes that a replay makes to a run. docs/replay.md defines them.
#pragma once

#include "analysis/mesh/shape.h"
#include "analysis/model/types.h"

#include <functional>
#include <optional>
#include <vector>

namespace tlog
{

enum class NetworkKind : std::uint8_t {
    recorded, // each call keeps the transfer time that it had
    ideal,
    modelled, // by WhatIf::message_s
    packets,
};

// Some of the computing; by default all.
struct WorkScope {
    RankId rank = no_rank;
    FunctionId region = none;
    std::vector<PlaceId> before = {};     // only the code that leads up to these calls
    std::vector<RoutineId> routines = {}; // only these sampled functions, with all that they call
};

struct Speedup {
    WorkScope scope;
    double factor = 1;
};

struct Balancing {
    WorkScope scope;
    bool each_step = false; // at every moment, and not only in total between two collectives
    bool among_all = true;  // else among the ranks that have any of that work
};

struct WhatIf {
    NetworkKind network = NetworkKind::recorded;
    std::function<double(std::uint64_t)> message_s; // one way, by its bytes
    mesh::Shape mesh;
    double clock_ps = 1000;                   // whole, so that a time on a clock's edge stays on it
    std::optional<std::uint64_t> eager_limit; // else what the trace shows

    std::optional<Balancing> balancing; // comes after the speedups
    std::vector<Speedup> speedups;

    bool full_progress = false;
    PlaceId progress_place = none;        // only for the requests that this call completes
    std::vector<PlaceId> overlapped;      // with the computing after them
    std::vector<Column<bool>> free_calls; // by thread and call: they only wait; may be empty
};

} // namespace tlog

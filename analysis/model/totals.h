// The sums over a whole run that was summarised. Its trace has events only around a gap.
#pragma once

#include "analysis/model/types.h"

#include <array>
#include <string>
#include <vector>

namespace tlog
{

// A thread's time up to a moment. What part of MPI is waiting, only a trace can tell.
struct TimeSpent {
    Time until = 0;
    Time computing = 0;
    Time mpi = 0; // with I/O
    Time idle = 0;
    Time paused = 0;
    Time tracer = 0;
};

// An MPI function on one call path, or a region.
struct TotalRow {
    FunctionId function = none;
    PlaceId place = none; // of a call
    std::uint64_t count = 0;
    std::uint64_t failed_polls = 0;
    std::uint64_t bytes = 0;
    Time time = 0;
    Time longest = 0;
    Time computing = 0; // up to the call, or inside the region
    Time elapsed = 0;   // of a region: `time`, with the tracer's
    // What `place` is found by.
    SiteId site = none;
    TextId call_path = none;
    FrameId frame = none;
};

struct SampledStack {
    FrameId frame = none;
    Time time = 0;
    std::uint64_t samples = 0;
};

struct TotalTraffic {
    enum class Kind : std::uint8_t { messages, puts, gets, of_one_size };
    Kind kind = Kind::messages;
    std::int32_t key = 0; // the peer, or the number of bits in the size
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
};

struct ThreadTotals {
    std::vector<TimeSpent> course; // running sums, from its first event to its last
    Time io = 0;
    Time between_polls = 0; // a part of its computing, in which it may have slept
    bool has_finalized = false;
    bool is_worker = false;
    std::array<std::uint64_t, 5> bytes{}; // sent, received, one-sided, read, written
    bool has_core_readings = false;
    Time preempted = 0; // outside MPI, be it idle or not
    Time blocked = 0;
    Time preempted_in_mpi = 0;
    std::vector<TotalRow> rows;
    std::vector<SampledStack> stacks;
    std::vector<TotalTraffic> traffic;
};

struct Totals {
    Interval gap;                      // outside this, all threads have all their events
    std::vector<ThreadTotals> threads; // by ThreadId
    std::vector<RankId> lost_ranks;    // whose totals cannot be read
    bool lacks_pairs = false;
    bool lacks_channels = false; // messages around the gap may be matched wrongly
    bool has_moved_on = false;   // the ranks of a running job were read at different moments
};

} // namespace tlog

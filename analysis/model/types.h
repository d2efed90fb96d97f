// The integers that the model is made of.
#pragma once

#include <cstdint>
#include <limits>

namespace tlog
{

using Time = std::int64_t;         // nanoseconds; a moment counts from the start of the trace
using RankId = std::int32_t;       // in MPI_COMM_WORLD, and the index in Trace::ranks
using ThreadId = std::uint32_t;    // in Trace::threads
using CallId = std::uint32_t;      // in one thread's Calls
using OperationId = std::uint32_t; // in one Rank::operations
using FunctionId = std::uint32_t;  // in Trace::functions
using SiteId = std::uint32_t;      // in Trace::sites
using PlaceId = std::uint32_t;     // in Trace::places
using RoutineId = std::uint32_t;   // in Trace::routines
using FrameId = std::uint32_t;     // in Trace::frames
using CommId = std::uint32_t;      // in Trace::communicators
using TextId = std::uint32_t;      // in Trace::texts

constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max(); // for unsigned ids
constexpr RankId no_rank = -1;                                            // a wildcard, or no root
constexpr std::int32_t any_tag = -1;
constexpr Time dawn = std::numeric_limits<Time>::min() / 2;
constexpr Time forever = std::numeric_limits<Time>::max() / 2;

constexpr double seconds(Time time)
{
    return static_cast<double>(time) / 1e9;
}

// From `begin` up to, but without, `end`.
struct Interval {
    Time begin = 0;
    Time end = 0;

    Time length() const { return end - begin; }
    bool operator==(const Interval &) const = default;
};

struct CallRef {
    ThreadId thread = none;
    CallId call = none;

    explicit operator bool() const { return call != none; }
    bool operator==(const CallRef &) const = default;
};

struct OperationRef {
    RankId rank = no_rank;
    OperationId operation = none;

    explicit operator bool() const { return operation != none; }
    bool operator==(const OperationRef &) const = default;
};

} // namespace tlog

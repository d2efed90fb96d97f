// The integers that the model is made of.
#pragma once

#include "analysis/model/id.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tlog
{

using Time = std::int64_t; // nanoseconds; a moment counts from the start of the trace
using RankId = Id<struct RankTag, std::int32_t>; // in MPI_COMM_WORLD, and the index in Trace::ranks
using ThreadId = Id<struct ThreadTag>;           // in Trace::threads
using CallId = Id<struct CallTag>;               // in one thread's Calls
using OperationId = Id<struct OperationTag>;     // in one Rank::operations
using FunctionId = Id<struct FunctionTag>;       // in Trace::functions
using SiteId = Id<struct SiteTag>;               // in Trace::sites
using PlaceId = Id<struct PlaceTag>;             // in Trace::places
using RoutineId = Id<struct RoutineTag>;         // in Trace::routines
using FrameId = Id<struct FrameTag>;             // in Trace::frames
using CommId = Id<struct CommTag>;               // in Trace::communicators
using TextId = Id<struct TextTag>;               // in Trace::texts

constexpr RankId no_rank = -1; // a wildcard, or no root
constexpr std::int32_t any_tag = -1;
// Before and after all events. They are halved, so that differences do not overflow.
constexpr Time distant_past = std::numeric_limits<Time>::min() / 2;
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

inline Interval clip(Interval interval, Interval within)
{
    const Time begin = std::max(interval.begin, within.begin);
    return {begin, std::max(begin, std::min(interval.end, within.end))};
}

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

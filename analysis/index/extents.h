// Which code a thread runs at each moment of its computing.
//
// Regions tell that exactly. Samples tell it within the stretch of computing that they fell in:
// each reaches halfway to its neighbours. A stretch that is too short to be sure of a sample gets
// the mixture of all like stretches: those between the same two calls, of about its length.
#pragma once

#include "analysis/code/code_map.h"

namespace tlog::index
{

struct Extent {
    static constexpr std::uint32_t mixture_bit = 1U << 31;

    Time begin;
    Time end;
    std::uint32_t code; // a frame, or a mixture's number with that bit
    float running;      // the share of it that the thread computed with a core

    [[nodiscard]] bool is_mixture() const { return (code & mixture_bit) != 0; }
    [[nodiscard]] std::uint32_t mixture() const { return code & ~mixture_bit; }
};

struct MixturePart {
    std::uint32_t mixture;
    FrameId frame;
    float share;
    std::uint32_t samples;
};

struct ThreadCode {
    Column<Extent> extents;    // in order; there is none where the code is unknown
    Column<MixturePart> parts; // by mixture
    Time period = 0;           // what a sample usually stands for
    std::uint32_t depth = 0;   // of the stacks that take a noticeable share of its time

    [[nodiscard]] std::span<const MixturePart> parts_of(std::uint32_t mixture) const;
};

// By thread. Collective.
std::vector<ThreadCode> find_extents(const Trace &trace, const CodeMap &map);

// The innermost regions, with their functions in the place of frames.
ThreadCode region_extents(const Trace &trace, ThreadId thread);

} // namespace tlog::index

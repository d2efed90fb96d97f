// A thread's regions as stacks.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/code/code_map.h"

namespace tlog
{

// The frames that regions make, numbered in the order in which they are first met.
class RegionFrames
{
public:
    std::vector<Frame> frames;

    FrameId frame_of(FrameId caller, std::uint32_t function)
    {
        const FrameId frame =
            known_.at(pair_key(caller, function), static_cast<std::uint32_t>(frames.size()));
        if (frame == frames.size())
            frames.push_back({caller, function});
        return frame;
    }

    // Returns the numbers that those frames have here.
    std::vector<FrameId> add(const std::vector<Frame> &others)
    {
        std::vector<FrameId> ids;
        ids.reserve(others.size());
        for (const Frame &frame : others)
            ids.push_back(
                frame_of(frame.caller == none ? FrameId(none) : ids[frame.caller], frame.routine));
        return ids;
    }

    Column<FrameId> add(const Thread &thread)
    {
        Column<FrameId> ids;
        std::vector<std::pair<const Region *, FrameId>> open;
        for (const Region &region : thread.regions) {
            while (!open.empty() && (open.back().first->depth >= region.depth ||
                                     open.back().first->end <= region.begin))
                open.pop_back();
            ids.push_back(
                frame_of(open.empty() ? FrameId(none) : open.back().second, region.function));
            open.emplace_back(&region, ids.back());
        }
        return ids;
    }

private:
    FlatMap<std::uint64_t, std::uint32_t> known_;
};

// The thread's computing by innermost region. `frames` has the frame of each of its regions.
Column<Stay> region_stays(const Trace &trace, ThreadId id, const Column<FrameId> &frames);

} // namespace tlog

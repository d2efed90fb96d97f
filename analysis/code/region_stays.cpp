#include "analysis/code/region_stays.h"

namespace tlog
{

FrameId RegionFrames::frame_of(FrameId caller, std::uint32_t function)
{
    const FrameId frame =
        known_.at(pair_key(caller, function), static_cast<std::uint32_t>(frames.size()));
    if (frame == frames.size())
        frames.push_back({caller, function});
    return frame;
}

std::vector<FrameId> RegionFrames::add(const std::vector<Frame> &others)
{
    std::vector<FrameId> ids;
    ids.reserve(others.size());
    for (const Frame &frame : others)
        ids.push_back(
            frame_of(frame.caller == none ? FrameId(none) : ids[frame.caller], frame.routine));
    return ids;
}

Column<FrameId> RegionFrames::add(const Thread &thread)
{
    Column<FrameId> ids;
    ids.reserve(thread.regions.size());
    std::vector<std::pair<const Region *, FrameId>> open;
    for (const Region &region : thread.regions) {
        while (!open.empty() &&
               (open.back().first->depth >= region.depth || open.back().first->end <= region.begin))
            open.pop_back();
        ids.push_back(frame_of(open.empty() ? FrameId(none) : open.back().second, region.function));
        open.emplace_back(&region, ids.back());
    }
    return ids;
}

// The innermost region is the last that has begun and not ended.
Column<FrameChange> frame_changes(const Thread &thread, const Column<FrameId> &frames)
{
    const Column<Region> &regions = thread.regions;
    Column<FrameChange> changes;
    changes.reserve(2 * regions.size());
    std::vector<std::size_t> open;
    for (std::size_t next = 0; next < regions.size() || !open.empty();) {
        const bool begins = open.empty() || (next < regions.size() &&
                                             regions[next].begin < regions[open.back()].end);
        const Time now = std::max(begins ? regions[next].begin : regions[open.back()].end,
                                  changes.empty() ? distant_past : changes.back().time);
        if (begins)
            open.push_back(next++);
        else
            open.pop_back();
        while (!open.empty() && regions[open.back()].end <= now)
            open.pop_back();
        if (!changes.empty() && changes.back().time == now)
            changes.pop_back();
        changes.push_back({now, open.empty() ? FrameId(none) : frames[open.back()]});
    }
    changes.shrink_to_fit();
    return changes;
}

} // namespace tlog

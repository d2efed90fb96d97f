// A thread's regions as stacks, and its computing by innermost region.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/model/search.h"
#include "analysis/model/segments.h"

namespace tlog
{

// Computing in one frame. A sample stands for `weight` somewhere near `time`; a region's stay
// lasts exactly from `time` to `time + weight`.
struct Stay {
    Time time;
    Time weight;
    FrameId frame; // none: an unknown stack, or outside all regions
    CallId next;   // the call that follows; Calls::size() after the last
};

// The thread's innermost region from this time on.
struct FrameChange {
    Time time;
    FrameId frame;
};

// The frames that regions make, numbered in the order in which they are first met.
class RegionFrames
{
public:
    std::vector<Frame> frames;

    // Returns the numbers that those frames have here.
    std::vector<FrameId> add(const std::vector<Frame> &others);
    // Returns the frame of each of its regions.
    Column<FrameId> add(const Thread &thread);

private:
    FrameId frame_of(FrameId caller, std::uint32_t function);

    FlatMap<std::uint64_t, std::uint32_t> known_;
};

// `frames` has the frame of each of the thread's regions.
Column<FrameChange> frame_changes(const Thread &thread, const Column<FrameId> &frames);

// There is a stay between any two calls, which is too many to keep, so they are found as needed.
class RegionStays
{
public:
    RegionStays(const Trace &trace, ThreadId thread, const Column<FrameChange> &changes)
        : segments_(trace, thread), changes_(changes)
    {
    }

    // Calls visit(stay) in time order. It is quickest near the last period.
    template <class Visit>
    void for_each(Interval period, Visit visit)
    {
        std::size_t next = next_ = partition_point_near(
            changes_, next_, [&](const FrameChange &one) { return one.time <= period.begin; });
        segments_.seek(period);
        segments_.for_each([&](const Segment &segment) {
            if (segment.state != State::computing)
                return;
            for (Time now = segment.begin; now < segment.end;) {
                while (next < changes_.size() && changes_[next].time <= now)
                    ++next;
                const Time end =
                    std::min(segment.end, next < changes_.size() ? changes_[next].time : forever);
                visit(Stay{now, end - now, next > 0 ? changes_[next - 1].frame : FrameId(none),
                           segment.next});
                now = end;
            }
        });
    }

private:
    Segments segments_;
    const Column<FrameChange> &changes_;
    std::size_t next_ = 0;
};

} // namespace tlog

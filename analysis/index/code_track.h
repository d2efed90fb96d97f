// A thread's computing by function, and the levels of its flame chart.
#pragma once

#include "analysis/index/extents.h"
#include "analysis/index/track.h"

namespace tlog::index
{

// By frame; what has the background's category is not drawn.
using FrameCategories = std::shared_ptr<const std::vector<Category>>;

// The states' track, with the extents taken out of its computing. The code must outlive it.
std::shared_ptr<const Track> code_track(std::shared_ptr<const Track> states, const ThreadCode &code,
                                        FrameCategories categories);

// The frames as a tree of functions: the lines of one function under one caller are one node.
struct CallNodes {
    explicit CallNodes(const CodeMap &map);

    // The node of the frame, or of its caller, at a level of the flame chart; or none.
    [[nodiscard]] FrameId at_level(FrameId frame, unsigned level) const;
    // For each frame, whether it or one of its callers lies in the node of this one.
    [[nodiscard]] std::vector<bool> within(FrameId node) const;

    const std::vector<Frame> &frames;
    std::vector<FrameId> first; // by frame: the first frame of its node, which names the node
    std::vector<int> levels;    // see frame_levels()
};

// One level of a flame chart from samples. During MPI calls it shows their call paths.
class StackLevel final : public Track
{
public:
    // The function with the largest share of a box.
    struct Leader {
        FrameId node = none;
        float share = 0;
    };

    // `categories` is by routine. All but that must outlive the level.
    StackLevel(const Trace &trace, ThreadId thread, const ThreadCode &code, const CallNodes &nodes,
               unsigned level, const std::vector<Category> &categories);

    [[nodiscard]] std::size_t size() const override { return boxes_.size(); }
    [[nodiscard]] Time begin_of(std::size_t item) const override { return boxes_[item].begin; }
    [[nodiscard]] Interval life() const override { return life_; }
    [[nodiscard]] Cursor seek(Time time) const override;
    void cover(Coverage &coverage, Cursor &cursor) const override;

    // Its code is a node, or a mixture that has several here.
    [[nodiscard]] const Extent &at(std::size_t item) const { return boxes_[item]; }
    [[nodiscard]] Leader leader_of(std::size_t item) const;

private:
    void find_boxes(const Trace &trace, const Thread &thread, const ThreadCode &code,
                    const std::vector<FrameId> &node_by_frame);

    Interval life_;
    Column<Extent> boxes_;
    std::vector<Leader> leaders_; // by mixture
    std::shared_ptr<const class ExtentPainter> painter_;
};

} // namespace tlog::index

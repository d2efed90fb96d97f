#include "analysis/code/function_tree.h"

#include "analysis/base/flat_map.h"
#include "analysis/names/own_code.h"

namespace tlog
{

FunctionTree::FunctionTree(const Trace &trace, const CodeMap &map)
    : map_(map), leads_to_mpi_(map.frames().size())
{
    const std::vector<Frame> &frames = map.frames();
    FlatMap<std::uint64_t, Node> children;
    for (const Frame &frame : frames) {
        const Node parent = frame.caller == none ? Node(none) : nodes_[frame.caller];
        Node &node = children.at(pair_key(parent, frame.routine), none);
        if (node == none) {
            node = parent;
            while (node != none && entries_[node].routine != frame.routine)
                node = entries_[node].parent;
        }
        if (node == none) {
            node = static_cast<Node>(entries_.size());
            entries_.push_back({parent, frame.routine});
        }
        nodes_.push_back(node);
    }
    if (map.is_exact())
        return;
    for (const Place &place : trace.places) {
        for (FrameId id = place.frame; id != none && !leads_to_mpi_[id]; id = frames[id].caller) {
            leads_to_mpi_[id] = true;
            entries_[nodes_[id]].calls_mpi = true;
        }
    }
}

FrameId FunctionTree::frame_in(FrameId frame, Node node) const
{
    while (nodes_[frame] != node)
        frame = map_.frames()[frame].caller;
    return frame;
}

FrameId FunctionTree::telling_frame(FrameId innermost) const
{
    const std::vector<Frame> &frames = map_.frames();
    FrameId in_library = none;
    for (FrameId id = innermost; id != none; id = frames[id].caller) {
        const Routine &routine = map_.routines()[frames[id].routine];
        if (routine.is_own)
            return in_library != none && leads_to_mpi_[id] ? in_library : id;
        // Nobody changes memcpy or exp; they change the function that calls it.
        if (in_library == none && has_name(routine) && !is_runtime(routine))
            in_library = id;
    }
    return in_library == none ? innermost : in_library;
}

} // namespace tlog

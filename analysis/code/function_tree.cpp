#include "analysis/code/function_tree.h"

#include "analysis/base/flat_map.h"
#include "analysis/names/own_code.h"

namespace tlog
{

std::vector<int> frame_levels(const CodeMap &map)
{
    std::vector<int> levels;
    for (const Frame &frame : map.frames()) {
        const int above = frame.caller == none ? -1 : levels[frame.caller];
        const Routine &routine = map.routines()[frame.routine];
        // A stripped program's `_start` has no name to be known by, but its callee has.
        const bool starts_up = routine.name == "_start" ||
                               routine.name.starts_with("__libc_start") ||
                               (above < 0 && !routine.is_own && is_runtime(routine));
        levels.push_back(starts_up ? -1 : above + 1);
    }
    return levels;
}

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

// The frames as a tree of functions: the lines of one function under one caller are one node, and a
// recursive call leads back to the node that it came from.
#pragma once

#include "analysis/code/code_map.h"

namespace tlog
{

// By frame: its level in a flame graph or chart, which leave out the start-up code of the C library
// and of interpreters. Those frames have -1, and their callers do not count.
std::vector<int> frame_levels(const CodeMap &map);

class FunctionTree
{
public:
    using Node = std::uint32_t; // a parent's number is below its children's

    FunctionTree(const Trace &trace, const CodeMap &map);

    Node node_of(FrameId frame) const { return nodes_[frame]; }
    Node parent_of(Node node) const { return entries_[node].parent; } // none at the top
    RoutineId routine_of(Node node) const { return entries_[node].routine; }
    bool calls_mpi(Node node) const { return entries_[node].calls_mpi; }

    // The frame itself or its innermost caller that lies in `node`, which must be above it.
    FrameId frame_in(FrameId frame, Node node) const;

    // The function that a user would look at for time in this frame: their own innermost one,
    // unless that only starts a library which does the computing and the MPI calls, such as a
    // solver.
    FrameId telling_frame(FrameId frame) const;

private:
    struct Entry {
        Node parent;
        RoutineId routine;
        bool calls_mpi = false;
    };

    const CodeMap &map_;
    std::vector<Node> nodes_;        // by frame
    std::vector<bool> leads_to_mpi_; // likewise
    std::vector<Entry> entries_;
};

} // namespace tlog

// The profile as a tree of functions, for flame graphs and call trees, and by line of a file.
#pragma once

#include "analysis/code/code.h"

#include <map>

namespace tlog
{

enum class Weight : std::uint8_t { time, caused_wait };

struct FlameOptions {
    Weight weight = Weight::time;
    bool bottom_up = false; // functions first, then their callers
    RankId rank = no_rank;  // this rank's figures, against the mean of the other selected ranks

    bool operator==(const FlameOptions &) const = default;
};

// Summed over the selected ranks, or those of FlameOptions::rank.
struct CodeCost {
    double self_s = 0;
    double total_s = 0;
    double caused_wait_s = 0;
    double others_self_s = 0; // on the mean other rank
    double others_total_s = 0;
    std::uint64_t samples = 0; // behind `total_s`; in a bottom-up tree, behind `self_s`
};

// Top-down, `total_s` and `caused_wait_s` include the callees. Bottom-up, a child of the root has
// the figures of its CodeRow, and its callers divide its `self_s` and `caused_wait_s` among them.
struct FlameNode : CodeCost {
    enum class Kind : std::uint8_t {
        root,
        function,
        unknown, // time without a stack, or outside all regions
        // Waiting that no function causes: see WaitingByCause.
        preempted,
        blocked,
        unclear,
        other,
    };
    Kind kind = Kind::function;
    RoutineId routine = none;
    SiteId site = none;   // the function's heaviest line here
    FrameId frame = none; // top-down, one of the frames that it stands for
    std::uint32_t parent = none;
    std::uint32_t depth = 0;
    std::vector<std::uint32_t> children; // heaviest first; some may weigh nothing

    // Its box in a flame graph, on an axis from 0 to the root's width.
    double left_s = 0;
    double width_s = 0;
};

// A function that calls itself is one node. The runtime's frames above `main` are left out.
struct Flame {
    FlameOptions options;
    std::vector<FlameNode> nodes; // the root is the first, and a parent comes before its children
    std::size_t other_ranks = 0;  // that a rank is compared with; 0: their time is unknown
    double sample_s = 0;          // the time that a sample stands for; 0 for regions
    std::vector<std::uint32_t> by_frame{}; // top-down, the nodes; none for a frame without one

    // From -1, if only the other ranks spend time in the node, to 1, if only this rank does.
    // It is 0 within two standard errors of the samples.
    double difference(const FlameNode &node) const;
    // The node of one of a function's frames, or else its widest; none if it has none.
    std::uint32_t find(RoutineId routine, FrameId frame = none) const;
};

// All three are of one selection. By time the root holds CodeProfile::all_s, and by caused waiting
// all waiting.
Flame build_flame(const Trace &trace, const Code &code, const Causes &causes,
                  const Summary &summary, const FlameOptions &options = {});

// The function's label, or words for a node of another kind.
std::string label_of(const CodeMap &map, const FlameNode &node);

// The function that causes the most waiting, or else the user's own with the most self time.
RoutineId leading_routine(const Code &code);

// `caused_wait_s` and `total_s` include what the line calls.
struct LineCost : CodeCost {
    RoutineId routine = none; // that has the line
    double mpi_s = 0;         // in the MPI calls that it makes, directly or not
    double wait_s = 0;        // a part of that
};

// By line of a source file. With a rank, the time in MPI is left out, as Summary has only sums.
std::map<std::uint32_t, LineCost> cost_by_line(const Trace &trace, const Code &code,
                                               const Summary &summary, std::string_view path,
                                               RankId rank = no_rank);

} // namespace tlog

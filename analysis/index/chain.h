// One wait, traced back through other ranks' waits to its costliest cause. The cost is split as
// find_causes() splits it, so a report on that wait alone names the same cause.
#pragma once

#include "analysis/index/indexed_trace.h"

namespace tlog::index
{

struct ChainLink {
    CallRef call; // that waits
    Interval time;
    ThreadId late = none; // the thread that it waits for
    double share = 0;     // of the chain's first wait, that passes through this one
};

struct Chain {
    std::vector<ChainLink> path;     // from the wait to the root; never empty
    std::vector<ChainLink> branches; // other waits that carry a notable share
    bool is_cycle = false; // the path leads back into itself, and there is no root to describe

    // The root, on the last link's late thread. It is the costliest instance of the cause.
    CauseKind kind = CauseKind::computing;
    Interval stretch;
    PlaceId before = none;         // the call that follows it
    std::vector<Interval> repeats; // the cause's other notable instances on that thread
    double share = 0;              // of the first wait, that all its instances cause
    double preempted_share = 0;    // what the rank's preemption there adds to that of computing
    bool is_cut = false;           // some waits were too many to follow, so the share may be more

    // The function that the report blames for such stretches, in its CodeMap; may be none.
    FrameId code = none;
    bool code_is_seen = false;   // in this very stretch, which may be too short to have samples
    std::vector<RoutineId> seen; // all that were; those that the report blames come first
    RoutineId to_change = none;  // the one to select: that of `code`, or a finding's

    Interval extent; // of the path and the root

    [[nodiscard]] ThreadId root_thread() const { return path.back().late; }
};

// If the thread mostly waits during `time`, the chain of its longest wait there. Otherwise the
// chain from the furthest wait that this time causes. Nothing if there is neither.
std::optional<Chain> chain_through(const IndexedTrace &run, ThreadId thread, Interval time);

// The longest wait of these ranks that ends within the range; on no thread if there is none.
std::pair<ThreadId, Interval> longest_wait(const Trace &trace, const std::vector<RankId> &ranks,
                                           Interval range);

// The cause in one line, and its effect in another. `whole` assesses the whole trace.
std::pair<std::string, std::string> describe(const Trace &trace, const Assessment &whole,
                                             const Chain &chain);

} // namespace tlog::index

// Traces each wait back to its first cause.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/measure/peaks.h"
#include "analysis/measure/selection.h"

namespace tlog
{

enum class CauseKind : std::uint8_t {
    computing,   // the rank computed longer between `after` and `before`
    transfer,    // it spent longer in the call `before`, not waiting; `after` is none
    unexplained, // it was late for `before`: a later start, a pause, the tracer; `after` is none
    preempted,   // it lost its core for longer on its way to `before`; `after` is none
};

struct Cause {
    RankId rank = 0;
    CauseKind kind = CauseKind::computing;
    PlaceId after = none;  // the call that precedes the stretch of code; none at a thread's start
    PlaceId before = none; // the call that follows it
    double cost_s = 0;     // the waiting that it caused, directly or through other ranks
    // Two parts of the cost, which may overlap:
    double no_progress_s = 0;       // the rank had started the operation, and stayed outside MPI
    double below_clock_error_s = 0; // from waits within the two ranks' clock error: no evidence
    std::uint64_t waits = 0;        // that it had a direct share in

    // Its costliest instance.
    double worst_s = 0;
    ThreadId worst_thread = none;
    Interval worst_stretch;
    CallRef worst_waiter;
    Peaks peaks; // the part of the cost that single runs of the stretch make
};

// Ranks may leave the same code through different calls, as when one sends and the other receives.
// Here late ranks computed up to `late` while those that waited computed up to `waiter` instead.
struct Counterpart {
    PlaceId late = none;
    PlaceId waiter = none;
    double time_s = 0; // that both sides spent, summed over the waits
};

struct Causes {
    // For every rank, selected or not. They add up to the selected ranks' waiting in a Summary.
    std::vector<double> caused_wait_s;
    std::vector<Cause> causes; // costliest first; they add up to the same
    // The last rank's computing, for which the selected ranks finished early. No part of the above.
    std::vector<Cause> of_finishing_early;
    std::vector<Counterpart> counterparts;
    // Waits whose two ranks were compared over less than the time since they last synchronised.
    std::uint64_t shortened_comparisons = 0;
};

// What a late thread computed beyond the thread that waited for it. Times leave out preemption.
struct Excess {
    struct Side {
        ThreadId thread;
        Interval period; // from when the two were last in step
        Time computing;
    };
    Side late;
    Side waiter;
    PlaceId late_for;            // the call that ends the late thread's period; may be none
    double cost_s;               // the share of the wait's cost that computing causes
    bool finished_early = false; // the "waiter" was done instead, which is no part of wait_s
};
// It is called by the waiter's owner, on several workers at once, but on one for each waiter.
using ExcessObserver = std::function<void(const Excess &, std::size_t worker)>;

// Explains the selected waiting, wherever its causes lie. Throws Cancelled.
Causes find_causes(const Trace &trace, const Selection &selection = {},
                   const Progress &progress = {}, const ExcessObserver &observer = {});

} // namespace tlog

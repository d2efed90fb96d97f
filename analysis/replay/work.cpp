#include "analysis/replay/work.h"

#include "analysis/base/parallel.h"
#include "analysis/replay/balance.h"

namespace tlog
{

Work::Work(const Trace &trace, const Protocol &protocol, const WhatIf &what_if)
{
    if (what_if.speedups.empty() && !what_if.balancing)
        return;
    threads_.resize(trace.threads.size());
    std::vector<RoutineId> sped_up;
    for (const Speedup &speedup : what_if.speedups) {
        const ScopeTimes scope(trace, speedup.scope);
        parallel_for(threads_.size(), [&](std::size_t id, std::size_t) {
            Scratch<Pace::Change> changes;
            for (const Interval when : scope.of(id))
                changes.push_back({when, 1 / speedup.factor});
            threads_[id].pace.apply(changes);
        });
        sped_up.insert(sped_up.end(), speedup.scope.routines.begin(), speedup.scope.routines.end());
    }
    if (what_if.balancing)
        balance(trace, protocol, *what_if.balancing,
                ScopeTimes(trace, what_if.balancing->scope, sped_up), threads_);
}

} // namespace tlog

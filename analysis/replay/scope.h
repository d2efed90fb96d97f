// When each thread does the work that a change is about.
#pragma once

#include "analysis/code/routine_time.h"
#include "analysis/replay/what_if.h"

#include <algorithm>
#include <span>

namespace tlog
{

using Intervals = Scratch<Interval>; // sorted and disjoint

// Visits what two lists have in common, with the index in the second.
template <class Visit>
void for_each_overlap(std::span<const Interval> first, std::span<const Interval> second,
                      Visit visit)
{
    for (std::size_t a = 0, b = 0; a < first.size() && b < second.size();) {
        const Interval both = {std::max(first[a].begin, second[b].begin),
                               std::min(first[a].end, second[b].end)};
        if (both.length() > 0)
            visit(both, b);
        ++(first[a].end < second[b].end ? a : b);
    }
}

// Some functions of a code map, which may be regions.
WorkScope scope_of(const CodeMap &map, std::vector<RoutineId> routines);

// The times before each call, and after the last.
Intervals gaps_of(const Calls &calls);

class ScopeTimes
{
public:
    // Samples tell how much of a gap between two calls a function takes, but not which part. It
    // gets the first, after the time of the routines `changed` that is not its own too.
    ScopeTimes(const Trace &trace, const WorkScope &scope, std::vector<RoutineId> changed = {});
    ScopeTimes(const ScopeTimes &) = delete;
    ScopeTimes &operator=(const ScopeTimes &) = delete;

    // May include times in calls. Idling counts: it is a wait for threads that change with this
    // one.
    Intervals of(ThreadId id) const;

private:
    Intervals sampled_part(ThreadId id, const Intervals &times, const RoutineTime &own) const;

    const Trace &trace_;
    const WorkScope &scope_;
    std::optional<CodeMap> map_;
    std::optional<RoutineTime> own_;
    std::optional<RoutineTime> with_changed_;
};

} // namespace tlog

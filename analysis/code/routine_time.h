// The time that a thread spends in some routines, in any period.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/code/code_map.h"

namespace tlog
{

// Most stretches between two calls hold no sample. Such a stretch gets the routines' share of all
// like ones: those of its thread between the same two calls, and of about its length.
class RoutineTime
{
public:
    // The trace and the map must outlive it.
    RoutineTime(const Trace &trace, const CodeMap &map, std::span<const RoutineId> routines);

    // With all that the routines call, but without MPI and time without a core. While a thread
    // waits for its team, the team's code counts. Any number of threads may call this.
    Time in(ThreadId thread, Interval period) const;

private:
    struct Share {
        Time within = 0;
        Time all = 0;
    };
    struct Shares {
        FlatMap<std::uint64_t, std::uint32_t> stretches; // by the two places
        FlatMap<std::uint64_t, Share> by_length;         // by stretch and class of length
    };

    void add(Share &share, const Stay &stay) const;
    Time exactly(ThreadId thread, Interval period) const;
    Share share_before(ThreadId thread, CallId call, Interval part) const;

    const Trace &trace_;
    const CodeMap &map_;
    std::vector<bool> within_;   // by frame
    std::vector<Shares> shares_; // by thread
};

} // namespace tlog

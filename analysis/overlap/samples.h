// References from the trace itself: an instance of an exchange with no computing inside, or
// blocking calls that move the same data (its twin).
#pragma once

#include "analysis/overlap/call_times.h"

#include <unordered_map>

namespace tlog
{

class Samples
{
public:
    Samples(const Trace &trace, ThreadId thread);

    // Takes each exchange that lacks a measured reference, in order.
    void observe(std::uint64_t signature, const Group &group, const Span &span);
    void finish();

    std::optional<Time> find(std::uint64_t signature) const;

private:
    struct Kind {
        std::vector<Time> times;
        Time first_end = forever; // of any instance, sampled or not
        Time last_sampled_end = distant_past;
        std::uint32_t rejected = 0;
        bool wanted = false; // an instance may have had a window
        std::optional<Time> reference;
    };

    void sample(Kind &kind, const Group &group, const Span &span);
    bool peers_kept_up(const Group &group, Interval span) const;
    void observe_twin(const Group &twin);
    void observe_twins();

    const Trace &trace_;
    const Thread &thread_;
    const Rank &rank_;
    Spans spans_;
    CallTimes times_;
    std::unordered_map<std::uint64_t, Kind> kinds_;
};

} // namespace tlog

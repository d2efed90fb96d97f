// The time that an exchange's own calls took, and the calls just around them.
#pragma once

#include "analysis/overlap/spans.h"

namespace tlog
{

// What lies between any two calls.
constexpr Time gap_between_calls = 2'000;

// No more time outside MPI than this is no window for an exchange of that cost.
constexpr Time least_window(Time cost)
{
    return gap_between_calls + cost / 50;
}

// Failed polls that follow each other faster than this are a wait, with no work in between.
constexpr Time spin_gap = 1'000;

// The part of a run of failed polls that is not work of the program, from 0 to 1.
double mpi_share(const Thread &thread, const Polls &polls);

// The time in calls, looking back from the call `from`. Past a few hundred calls, all of the rest
// is taken to be in calls.
Time time_in_calls(const Thread &thread, CallId from, Interval interval);

struct OwnTime {
    Time before_span = 0; // in its own calls, less waiting
    Time in_span = 0;     // likewise
    Time early = 0; // other time inside MPI before the span, in which a part of it could have moved
};

// It is fastest when it gets the exchanges in order.
class CallTimes
{
public:
    CallTimes(const Trace &trace, ThreadId thread);

    OwnTime of(const Group &group, const Span &span);
    bool is_back_to_back(const Group &group, const Span &span, Time cost) const;

private:
    Time transfer(CallRef call, Interval within);
    Time failed_tests(const Operation &operation, Interval within);

    const Trace &trace_;
    ThreadId id_;
    const Thread &thread_;
    const Rank &rank_;
    Column<std::uint32_t> polls_by_operation_; // indices in Thread::polls
    std::vector<CallRef> own_;
    std::size_t wait_hint_ = 0;
    std::size_t interlude_hint_ = 0;
    std::size_t outage_hint_ = 0;
    std::size_t polls_hint_ = 0;
};

} // namespace tlog

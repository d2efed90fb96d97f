// A thread's time, cut into segments of one state. Every figure of time comes from here.
#pragma once

#include "analysis/model/trace.h"

#include <algorithm>

namespace tlog
{

struct Segment {
    Time begin = 0;
    Time end = 0;
    // Consecutive failed polls are one call (see Polls), whose state is that of the gaps between
    // them. This much of such a segment was inside MPI, and counts as transfer. It is 0 elsewhere.
    Time inside = 0;
    CallId call = none;        // the call that it lies in; none between calls
    CallId next = 0;           // the first call that ends after `begin`; may be Calls::size()
    std::uint32_t wait = none; // in Thread::waits, for a `waiting` segment
    State state = State::computing;
};

// Yields segments in order, none empty, that tile the part of `range` within Trace::span.
// A segment ends at every call's entry and exit. Starting takes O(log n), and a step O(1).
//
//     for (Segments segments(trace, thread, range); segments.next();)
//         use(*segments);
class Segments
{
public:
    Segments(const Trace &trace, ThreadId thread, Interval range = {distant_past, forever});

    // Starts again, in a time that grows with the logarithm of the distance.
    void seek(Interval range);
    // Makes the next seek() search from this call and this wait. Any numbers will do.
    void hint(CallId call, std::size_t wait)
    {
        segment_.next = call;
        wait_ = wait;
    }
    bool next();
    const Segment &operator*() const { return segment_; }
    const Segment *operator->() const { return &segment_; }

private:
    bool enter_context();
    void classify_call();

    const Trace &trace_;
    const Thread &thread_;
    Interval active_;
    Time end_ = 0;
    // Up to this time no interlude and no active time begins or ends.
    Time context_end_ = distant_past;
    State context_ = State::computing; // any other state overrules the calls and waits
    Segment segment_;
    std::size_t wait_ = 0;
    std::size_t interlude_ = 0;
    std::size_t polls_ = 0;
};

// Most passes spend their time here, so it is inline, and what is rare is not.
[[gnu::always_inline]] inline bool Segments::next()
{
    const Time now = segment_.end;
    if (now >= context_end_ && !enter_context())
        return false;
    Time end = context_end_;
    State state = State::computing;

    const Calls &calls = thread_.calls;
    const CallId count = calls.size();
    CallId next = segment_.next;
    while (next < count && calls.leave[next] <= now)
        ++next;
    const bool in_call = next < count && calls.enter[next] <= now;
    if (in_call) {
        end = std::min(end, calls.leave[next]);
        state = State::transfer;
    } else if (next < count) {
        end = std::min(end, calls.enter[next]);
    }

    const Wait *const last_wait = thread_.waits.data() + thread_.waits.size();
    const Wait *wait = thread_.waits.data() + wait_;
    for (; wait != last_wait && wait->end <= now; ++wait)
        ++wait_;
    if (wait != last_wait) {
        end = std::min(end, now < wait->begin ? wait->begin : wait->end);
        state = now < wait->begin ? state : State::waiting;
    }

    state = context_ == State::computing ? state : context_;
    segment_ = {now,  end,
                0,    in_call ? next : none,
                next, state == State::waiting ? static_cast<std::uint32_t>(wait_) : none,
                state};
    if (state == State::transfer && calls.flags[next] != 0)
        classify_call();
    return true;
}

} // namespace tlog

// A thread's time, cut into segments of one state. Every figure of time comes from here.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

struct Segment {
    Time begin = 0;
    Time end = 0;
    // The polls of a folded run have no times of their own: this much of a `polling` segment,
    // spread evenly, is transfer. It is 0 for other states.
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
    Segments(const Trace &trace, ThreadId thread, Interval range = {dawn, forever});

    // Starts again, in a time that grows with the logarithm of the distance.
    void seek(Interval range);
    bool next();
    const Segment &operator*() const { return segment_; }
    const Segment *operator->() const { return &segment_; }

private:
    void classify_call();

    const Trace &trace_;
    const Thread &thread_;
    Interval active_;
    Time end_ = 0;
    Segment segment_;
    std::size_t wait_ = 0;
    std::size_t interlude_ = 0;
    std::size_t polls_ = 0;
};

} // namespace tlog

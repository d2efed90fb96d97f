// A thread's time, cut into segments of one state. Every figure of time comes from here.
#pragma once

#include "analysis/model/trace.h"

#include <algorithm>
#include <tuple>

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
    // Calls visit(segment) for all that next() would yield, and is faster.
    template <class Visit>
    void for_each(Visit visit);
    const Segment &operator*() const { return segment_; }
    const Segment *operator->() const { return &segment_; }

private:
    // All that a step reads. A loop's own copy stays in registers.
    struct Lists {
        const Time *enter;
        const Time *leave;
        const std::uint8_t *flags;
        CallId calls;
        const Wait *waits;
        std::size_t wait_count;
        State context;
        Time context_end;
    };

    Lists lists() const;
    Segment step(const Lists &lists, Time now, CallId next, std::size_t &wait);
    bool enter_context();
    std::pair<State, Time> classify_call(CallId call, Interval part); // and Segment::inside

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

inline Segments::Lists Segments::lists() const
{
    const Calls &calls = thread_.calls;
    return {calls.enter.data(),   calls.leave.data(),   calls.flags.data(), calls.size(),
            thread_.waits.data(), thread_.waits.size(), context_,           context_end_};
}

// Most passes spend their time here, so it is inline, and what is rare is not.
[[gnu::always_inline]] inline Segment Segments::step(const Lists &lists, Time now, CallId next,
                                                     std::size_t &wait)
{
    Time end = lists.context_end;
    State state = State::computing;
    while (next < lists.calls && lists.leave[next] <= now)
        ++next;
    const bool in_call = next < lists.calls && lists.enter[next] <= now;
    if (in_call) {
        end = std::min(end, lists.leave[next]);
        state = State::transfer;
    } else if (next < lists.calls) {
        end = std::min(end, lists.enter[next]);
    }

    while (wait < lists.wait_count && lists.waits[wait].end <= now)
        ++wait;
    if (wait < lists.wait_count) {
        const Wait &ahead = lists.waits[wait];
        end = std::min(end, now < ahead.begin ? ahead.begin : ahead.end);
        state = now < ahead.begin ? state : State::waiting;
    }

    state = lists.context == State::computing ? state : lists.context;
    Time inside = 0;
    if (state == State::transfer && lists.flags[next] != 0) [[unlikely]]
        std::tie(state, inside) = classify_call(next, {now, end});
    return {now,    end,
            inside, in_call ? next : none,
            next,   state == State::waiting ? static_cast<std::uint32_t>(wait) : none,
            state};
}

[[gnu::always_inline]] inline bool Segments::next()
{
    if (segment_.end >= context_end_ && !enter_context())
        return false;
    segment_ = step(lists(), segment_.end, segment_.next, wait_);
    return true;
}

template <class Visit>
[[gnu::flatten]] inline void Segments::for_each(Visit visit)
{
    while (segment_.end < context_end_ || enter_context()) {
        const Lists own = lists();
        Time now = segment_.end;
        CallId next = segment_.next;
        std::size_t wait = wait_;
        while (now < own.context_end) {
            const Segment segment = step(own, now, next, wait);
            now = segment.end;
            next = segment.next;
            visit(segment);
            if (own.context != State::computing)
                continue;
            // Up to the next wait, plain calls and their gaps just take turns.
            if (segment.state == State::waiting && own.waits[wait].end <= now)
                ++wait;
            const Time plain_end =
                std::min(own.context_end, wait < own.wait_count ? own.waits[wait].begin : forever);
            next += next < own.calls && own.leave[next] <= now ? 1 : 0;
            for (; next < own.calls && own.leave[next] <= plain_end && own.flags[next] == 0 &&
                   own.enter[next] >= now;
                 ++next) {
                const Time enter = own.enter[next], leave = own.leave[next];
                if (now < enter)
                    visit(Segment{now, enter, 0, none, next, none, State::computing});
                if (enter < leave)
                    visit(Segment{enter, leave, 0, next, next, none, State::transfer});
                now = leave;
            }
        }
        segment_.end = now;
        segment_.next = next;
        wait_ = wait;
    }
}

} // namespace tlog

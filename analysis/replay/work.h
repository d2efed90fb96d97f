// How long the code between two calls takes in a changed run.
#pragma once

#include "analysis/replay/pace.h"
#include "analysis/replay/protocol.h"
#include "analysis/replay/what_if.h"

namespace tlog
{

struct ThreadWork {
    Pace pace;
    Column<Time> added; // before each call and after the last; may be empty
};

class Work
{
public:
    Work() = default;
    Work(const Trace &trace, const Protocol &protocol, const WhatIf &what_if);

    // Of a time that lies between two calls.
    Time length(ThreadId thread, Interval recorded) const
    {
        return threads_.empty() ? recorded.length() : threads_[thread].pace.length(recorded);
    }

    // What a thread is given where it had no work to stretch.
    Time added_before(ThreadId thread, CallId call) const
    {
        return threads_.empty() || threads_[thread].added.empty() ? 0
                                                                  : threads_[thread].added[call];
    }

private:
    std::vector<ThreadWork> threads_;
};

// Other threads, such as OpenMP's workers, move with their rank's first.
inline bool is_replayed(const Thread &thread)
{
    return thread.number == 0 || thread.calls.size() > 0;
}

} // namespace tlog

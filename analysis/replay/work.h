// How long the code between two calls takes in a changed run.
#pragma once

#include "analysis/model/trace.h"
#include "analysis/replay/what_if.h"

#include <map>

namespace tlog
{

// A thread's recorded time, of which some parts are stretched or shrunk.
class Pace
{
public:
    struct Change {
        Interval when;
        double factor;
    };

    void apply(const std::vector<Change> &changes); // sorted and disjoint; on top of earlier ones
    Time length(Interval recorded) const
    {
        return knots_.empty() ? recorded.length() : at(recorded.end) - at(recorded.begin);
    }

private:
    struct Knot {
        Time from;
        double factor;
        double changed; // what `from` becomes
    };

    Time at(Time recorded) const;

    std::vector<Knot> knots_;
};

class Work
{
public:
    Work() = default;
    Work(const Trace &trace, const WhatIf &what_if);

    // Of a time that lies between two calls.
    Time length(ThreadId thread, Interval recorded) const
    {
        return paces_.empty() ? recorded.length() : paces_[thread].length(recorded);
    }

    // What a rank that had no work to stretch is given before a call, or after its last one.
    Time added_before(ThreadId thread, CallId call) const;

private:
    void balance(const Trace &trace, const Balancing &balancing);

    std::vector<Pace> paces_;
    std::map<std::pair<ThreadId, CallId>, Time> added_;
};

// Other threads, such as OpenMP's workers, move with their rank's first.
inline bool is_replayed(const Thread &thread)
{
    return thread.number == 0 || thread.calls.size() > 0;
}

} // namespace tlog

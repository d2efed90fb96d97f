// A thread's recorded time, of which some parts are stretched or shrunk.
#pragma once

#include "analysis/model/types.h"

namespace tlog
{

class Pace
{
public:
    struct Change {
        Interval when;
        double factor;
    };

    void apply(const Scratch<Change> &changes); // sorted and disjoint; on top of earlier ones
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

    Column<Knot> knots_;
};

} // namespace tlog

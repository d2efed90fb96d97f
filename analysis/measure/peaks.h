// The costliest moments among many instances, to tell a single stall from a recurring cost.
#pragma once

#include "analysis/model/types.h"

#include <algorithm>
#include <array>

namespace tlog
{

// Instances that overlap in time are one moment, since all ranks pay for one stall.
class Peaks
{
public:
    void add(double cost_s, Interval when)
    {
        // The last place holds the latest moment, so that it can grow.
        auto peak = std::ranges::find_if(peaks_, [&](const Peak &other) {
            return other.when.begin < when.end && when.begin < other.when.end;
        });
        if (peak == peaks_.end())
            *--peak = {0, when};
        peak->cost_s += cost_s;
        for (; peak != peaks_.begin() && peak->cost_s > peak[-1].cost_s; --peak)
            std::iter_swap(peak, peak - 1);
    }

    Peaks &operator+=(const Peaks &other)
    {
        for (const Peak &peak : other.peaks_)
            if (peak.cost_s > 0)
                add(peak.cost_s, peak.when);
        return *this;
    }

    double worst_s() const { return peaks_[0].cost_s; }
    double worst_two_s() const { return peaks_[0].cost_s + peaks_[1].cost_s; }

private:
    struct Peak {
        double cost_s = 0;
        Interval when;
    };
    std::array<Peak, 3> peaks_; // costliest first
};

} // namespace tlog

// Extrapolates how much longer than the ideal a program takes, as a range.
#pragma once

#include <optional>
#include <span>

namespace tlog
{

struct Slowdown {
    double size = 1;   // as a multiple of the base's
    double factor = 1; // one run's time over the ideal one
};

struct SlowdownRange {
    double low = 0;
    double high = 0;
};

// Needs runs of four sizes. Empty if no simple law fits them, or the range is too wide to be of
// use.
std::optional<SlowdownRange> extrapolate(std::span<const Slowdown> runs, double size);

} // namespace tlog

// Repeated timings of one thing.
#pragma once

#include <vector>

namespace tlog::cli::bench
{

struct Spread {
    std::vector<double> samples; // seconds; not empty when the figures below are asked for

    double quantile(double fraction) const;
    double median() const { return quantile(0.5); }
    double low() const { return quantile(0.25); }
    double high() const { return quantile(0.75); }
    double relative() const { return (high() - low()) / 2 / median(); }
};

constexpr double least_difference = 0.03;

// Their middle halves do not meet, and their medians are at least 3 % apart.
bool is_clearly_less(const Spread &one, const Spread &other);

} // namespace tlog::cli::bench

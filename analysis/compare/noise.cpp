#include "analysis/compare/noise.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace tlog
{
namespace
{

double squares_of(std::span<const double> values)
{
    const double mean = mean_of(values);
    double sum = 0;
    for (const double value : values)
        sum += (value - mean) * (value - mean);
    return sum;
}

// The integral of cos^power from 0 to `angle`, by the reduction formula.
double cosine_integral(std::size_t power, double angle)
{
    const double cosine = std::cos(angle), sine = std::sin(angle);
    double integral = power % 2 == 0 ? angle : sine;
    double term = sine * (power % 2 == 0 ? cosine : cosine * cosine);
    for (std::size_t n = 2 + power % 2; n <= power; n += 2) {
        integral = (term + static_cast<double>(n - 1) * integral) / static_cast<double>(n);
        term *= cosine * cosine;
    }
    return integral;
}

// Whether there are runs enough that chance seldom leaves a gap between the sides.
bool is_gap_rare(const Repeats &a, const Repeats &b, double confidence)
{
    double chance = 2;
    for (std::size_t i = 1; i <= a.size(); ++i)
        chance *= static_cast<double>(i) / static_cast<double>(b.size() + i);
    return chance < 0.6 * (1 - confidence);
}

} // namespace

double mean_of(std::span<const double> values)
{
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<double> deviation_of(std::span<const double> values)
{
    if (values.size() < 2)
        return std::nullopt;
    return std::sqrt(squares_of(values) / static_cast<double>(values.size() - 1));
}

double student_limit(double confidence, std::size_t degrees_of_freedom)
{
    // With t = sqrt(n) tan(angle), the density is proportional to cos^(n - 1).
    double low = 0, high = std::numbers::pi / 2;
    const double wanted = confidence * cosine_integral(degrees_of_freedom - 1, high);
    for (int step = 0; step < 32; ++step) {
        const double middle = (low + high) / 2;
        (cosine_integral(degrees_of_freedom - 1, middle) < wanted ? low : high) = middle;
    }
    return std::sqrt(static_cast<double>(degrees_of_freedom)) * std::tan(low);
}

// Student's test. If nothing has changed both sides vary alike, so their variance is pooled.
Difference difference_of(const Repeats &a, const Repeats &b, double runtime_s, double confidence)
{
    constexpr double resolution = 0.5e-9;
    const double change = mean_of(b) - mean_of(a);
    const double gap = std::max({0.0, std::ranges::min(b) - std::ranges::max(a),
                                 std::ranges::min(a) - std::ranges::max(b)});
    const std::size_t freedom = a.size() + b.size() - 2;
    if (freedom == 0)
        return {change, std::nullopt, gap, gap > resolution};
    const double deviation =
        std::sqrt((squares_of(a) + squares_of(b)) / static_cast<double>(freedom));
    const double error =
        std::sqrt(1 / static_cast<double>(a.size()) + 1 / static_cast<double>(b.size()));
    // A machine drifts, so even many repeats cannot vouch for less than their own spread.
    const double margin = deviation * std::max(1.0, student_limit(confidence, freedom) * error);
    // Few runs, or one that stalled, widen the margin until it hides any change. So a gap counts
    // too, if it is rare, or so wide that each pair of runs would show the change by itself.
    const bool lie_apart =
        gap > presumed_noise * runtime_s || (gap > 0 && is_gap_rare(a, b, confidence));
    return {change, margin, gap,
            std::abs(change) > resolution && (std::abs(change) > margin || lie_apart)};
}

Difference runtime_difference(const Repeats &a, const Repeats &b)
{
    Difference difference = difference_of(a, b, mean_of(a));
    if (!difference.margin)
        difference.is_clear = std::abs(difference.change) > presumed_noise * a.front();
    return difference;
}

} // namespace tlog

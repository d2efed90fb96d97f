// A few points cannot tell one law of growth from another. So the range covers the prediction
// intervals of all laws that fit about as well as the best: a + b n^i log^j n, alone or with a term
// in n, which is what serial work adds.
#include "analysis/scaling/forecast.h"

#include "analysis/compare/noise.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace tlog
{
namespace
{

constexpr double least_deviation = 0.01; // no machine is steadier, whatever a few runs suggest
constexpr double most_deviation = 0.1;
constexpr double widest_ratio = 3;

using Law = std::function<double(double size)>;

std::vector<Law> laws_up_to(double largest)
{
    std::vector<Law> laws;
    for (int quarters = 0; quarters <= 8; ++quarters)
        for (int logarithms = quarters == 0 ? 1 : 0; logarithms <= 1; ++logarithms) {
            const auto term = [=](double n) {
                return std::pow(n, quarters / 4.0) * std::pow(std::log(n), logarithms);
            };
            // The term's share of the growth at the largest size.
            for (const double share : {0.2, 0.4, 0.6, 0.8, 1.0})
                laws.emplace_back([=, last = term(largest)](double n) {
                    return share * term(n) / last + (1 - share) * n / largest;
                });
        }
    return laws;
}

struct Fit {
    double squares = 0; // of the relative errors
    double prediction = 0;
    double variance = 0; // of the prediction, for a relative deviation of 1
};

// Least squares, weighted since the noise is in proportion to the time.
Fit fit(std::span<const Slowdown> runs, const Law &law, double size)
{
    const auto sum = [&](auto term) {
        double total = 0;
        for (const Slowdown &run : runs)
            total += term(law(run.size), run.factor) / (run.factor * run.factor);
        return total;
    };
    const double weight = sum([](double, double) { return 1; });
    const double mean_x = sum([](double x, double) { return x; }) / weight;
    const double mean_y = sum([](double, double y) { return y; }) / weight;
    const double spread = sum([&](double x, double) { return (x - mean_x) * (x - mean_x); });
    const double slope =
        sum([&](double x, double y) { return (x - mean_x) * (y - mean_y); }) / spread;
    const double distance = law(size) - mean_x, prediction = mean_y + slope * distance;
    return {sum([&](double x, double y) { return std::pow(mean_y + slope * (x - mean_x) - y, 2); }),
            prediction, prediction * prediction + 1 / weight + distance * distance / spread};
}

} // namespace

std::optional<SlowdownRange> extrapolate(std::span<const Slowdown> runs, double size)
{
    const std::vector<Law> laws = laws_up_to(std::ranges::max(runs, {}, &Slowdown::size).size);
    std::vector<Fit> fits(laws.size());
    std::ranges::transform(laws, fits.begin(),
                           [&](const Law &law) { return fit(runs, law, size); });
    const double best = std::ranges::min(fits, {}, &Fit::squares).squares;
    const std::size_t freedom = runs.size() - 2;
    const double deviation =
        std::max(least_deviation, std::sqrt(best / static_cast<double>(freedom)));
    if (deviation > most_deviation)
        return std::nullopt;
    const double margin = student_limit(usual_confidence, freedom) * deviation;

    SlowdownRange range{std::numeric_limits<double>::max(), 0};
    for (const Fit &law : fits)
        if (law.squares <= best + margin * margin) {
            range.low = std::min(range.low, law.prediction - margin * std::sqrt(law.variance));
            range.high = std::max(range.high, law.prediction + margin * std::sqrt(law.variance));
        }
    // Gains from caches come to an end, so efficiency is not taken to rise any further.
    const double least = std::ranges::min(runs, {}, &Slowdown::factor).factor;
    range = {std::max(range.low, least * (1 - margin)), std::max(range.high, least * (1 + margin))};
    return range.high <= widest_ratio * range.low ? std::optional(range) : std::nullopt;
}

} // namespace tlog

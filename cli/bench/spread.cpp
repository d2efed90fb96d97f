#include "cli/bench/spread.h"

#include <algorithm>
#include <cmath>

namespace tlog::cli::bench
{

double Spread::quantile(double fraction) const
{
    std::vector<double> sorted = samples;
    std::sort(sorted.begin(), sorted.end());
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                     position - std::floor(position));
}

bool is_clearly_less(const Spread &one, const Spread &other)
{
    return one.high() < other.low() && one.median() <= (1 - least_difference) * other.median();
}

} // namespace tlog::cli::bench

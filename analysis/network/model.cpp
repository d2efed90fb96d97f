#include "analysis/network/model.h"

#include <algorithm>
#include <cmath>

namespace tlog
{

const SizeRange &range_of(const SizeRanges &ranges, std::uint64_t bytes)
{
    return *std::prev(
        std::partition_point(ranges.begin() + 1, ranges.end(),
                             [&](const SizeRange &range) { return range.from_bytes <= bytes; }));
}

double time_s(const SizeRanges &ranges, std::uint64_t bytes)
{
    return range_of(ranges, bytes).time_s(static_cast<double>(bytes));
}

std::uint64_t NetworkModel::half_peak_bytes() const
{
    constexpr double largest = 1e18;
    const double half = bandwidth() / 2;
    for (std::size_t index = 0;; ++index) {
        const SizeRange &own = ping_pong[index];
        if (own.bandwidth <= half)
            continue;
        // Solves n / (L + n / B) = half.
        const double reached = std::min(own.latency_s * half / (1 - half / own.bandwidth), largest);
        const auto bytes = std::max<std::uint64_t>(own.from_bytes, std::llround(reached));
        if (index + 1 == ping_pong.size() || bytes < ping_pong[index + 1].from_bytes)
            return bytes;
    }
}

} // namespace tlog

#include "analysis/network/fit.h"

#include <algorithm>
#include <limits>
#include <span>

namespace tlog
{
namespace
{

using Timings = std::span<const Timing>;

constexpr std::size_t fewest_in_range = 3;
// In squared relative errors: a further range must remove as much error as three points that are 10
// % off.
constexpr double range_penalty = 0.03;

double squared_errors(const SizeRange &range, Timings timings)
{
    double sum = 0;
    for (const Timing &timing : timings) {
        const double error = range.time_s(static_cast<double>(timing.bytes)) / timing.time_s - 1;
        sum += error * error;
    }
    return sum;
}

// Least squares of relative errors, or the largest sizes alone would decide.
SizeRange fit_line(Timings timings, double peak_rate)
{
    double ones = 0, sizes = 0, ones_squared = 0, products = 0, sizes_squared = 0;
    for (const Timing &timing : timings) {
        const double one = 1 / timing.time_s, size = static_cast<double>(timing.bytes) * one;
        ones += one;
        sizes += size;
        ones_squared += one * one;
        products += one * size;
        sizes_squared += size * size;
    }
    const double determinant = ones_squared * sizes_squared - products * products;
    double byte_s = timings.size() > 1 ? (ones_squared * sizes - products * ones) / determinant : 0;
    // Where time does not grow with size, the range tells no bandwidth, and borrows the best seen.
    if (!(byte_s * peak_rate > 0.01))
        byte_s = 1 / peak_rate;
    const double latency_s = (ones - byte_s * products) / ones_squared;
    if (latency_s < 0)
        return {timings.front().bytes, 0, sizes_squared / sizes};
    return {timings.front().bytes, latency_s, 1 / byte_s};
}

// The division into ranges with the least errors and penalties, by dynamic programming.
void append_ranges(Timings timings, double peak_rate, SizeRanges &ranges)
{
    struct Best {
        double cost = std::numeric_limits<double>::infinity();
        std::size_t end = 0; // of its first range
        SizeRange range;
    };
    const std::size_t count = timings.size(), fewest = std::min(count, fewest_in_range);
    std::vector<Best> from(count + 1);
    from[count].cost = 0;
    for (std::size_t begin = count; begin-- > 0;)
        for (std::size_t end = begin + fewest; end <= count; ++end) {
            const Timings part = timings.subspan(begin, end - begin);
            const SizeRange range = fit_line(part, peak_rate);
            const double cost = squared_errors(range, part) + range_penalty + from[end].cost;
            if (cost < from[begin].cost)
                from[begin] = {cost, end, range};
        }
    for (std::size_t begin = 0; begin < count; begin = from[begin].end)
        ranges.push_back(from[begin].range);
}

} // namespace

SizeRanges fit_ranges(const std::vector<Timing> &timings, std::optional<std::uint64_t> eager_limit)
{
    double peak_rate = 0;
    std::size_t eager = 0;
    for (const Timing &timing : timings) {
        peak_rate = std::max(peak_rate, static_cast<double>(timing.bytes) / timing.time_s);
        eager += eager_limit && timing.bytes <= *eager_limit ? 1 : 0;
    }
    SizeRanges ranges;
    append_ranges(Timings(timings).first(eager), peak_rate, ranges);
    const std::size_t first_rendezvous = ranges.size();
    append_ranges(Timings(timings).subspan(eager), peak_rate, ranges);
    if (eager_limit && first_rendezvous < ranges.size())
        ranges[first_rendezvous].from_bytes = *eager_limit + 1;
    ranges.front().from_bytes = 0;
    return ranges;
}

} // namespace tlog

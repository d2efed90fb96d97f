#include "analysis/index/long_waits.h"

#include "analysis/base/parallel.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tlog::index
{
namespace
{

// Waits by the bit width of their length.
using Widths = std::array<std::uint64_t, 64>;

Time rare_length(const std::vector<Widths> &by_thread)
{
    Widths counts{};
    std::uint64_t total = 0;
    for (const Widths &widths : by_thread)
        for (std::size_t width = 0; width < counts.size(); ++width) {
            counts[width] += widths[width];
            total += widths[width];
        }
    const std::uint64_t rare = std::max<std::uint64_t>(total / 100, 1);
    std::size_t width = counts.size() - 1;
    for (std::uint64_t longer = counts[width]; width > 0 && longer <= rare;)
        longer += counts[--width];
    return width < 59 ? Time{8} << width : forever;
}

} // namespace

std::vector<LongWait> find_long_waits(const Trace &trace, std::size_t most)
{
    std::vector<Widths> widths(trace.threads.size());
    parallel_for(trace.threads.size(), [&](std::size_t thread, std::size_t) {
        for (const Wait &wait : trace.threads[thread].waits)
            ++widths[thread][std::bit_width(static_cast<std::uint64_t>(wait.end - wait.begin))];
    });
    const Time threshold = rare_length(widths);

    std::vector<LongWait> found;
    const auto least_width = std::bit_width(static_cast<std::uint64_t>(threshold));
    for (ThreadId thread = 0; thread < trace.threads.size(); ++thread) {
        if (std::all_of(widths[thread].begin() + least_width, widths[thread].end(),
                        [](std::uint64_t count) { return count == 0; }))
            continue;
        for (const Wait &wait : trace.threads[thread].waits)
            if (wait.end - wait.begin > threshold)
                found.push_back({{wait.begin, wait.end}, {thread, wait.call}});
    }
    const auto kept = found.begin() + static_cast<std::ptrdiff_t>(std::min(most, found.size()));
    std::partial_sort(found.begin(), kept, found.end(), [](const LongWait &a, const LongWait &b) {
        return a.time.length() > b.time.length();
    });
    return {found.begin(), kept};
}

} // namespace tlog::index

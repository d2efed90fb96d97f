#include "analysis/index/long_waits.h"

#include "analysis/model/spread.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace tlog::index
{
namespace
{

// Waits by the bit width of their length.
using Widths = std::array<std::uint64_t, 64>;

Widths count_widths(const Trace &trace)
{
    const auto add = [](Widths &sum, const Widths &part) {
        for (std::size_t width = 0; width < sum.size(); ++width)
            sum[width] += part[width];
    };
    std::vector<Widths> parts(worker_count());
    for_own_threads(trace, [&](ThreadId thread, std::size_t worker) {
        for (const Wait &wait : trace.threads[thread].waits)
            ++parts[worker][std::bit_width(static_cast<std::uint64_t>(wait.end - wait.begin))];
    });
    Widths own{};
    for (const Widths &part : parts)
        add(own, part);
    return all_reduce(trace, own, add);
}

Time rare_length(const Widths &counts)
{
    const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
    const std::uint64_t rare = std::max<std::uint64_t>(total / 100, 1);
    std::size_t width = counts.size() - 1;
    for (std::uint64_t longer = counts[width]; width > 0 && longer <= rare;)
        longer += counts[--width];
    return width < 59 ? Time{8} << width : forever;
}

} // namespace

std::vector<LongWait> find_long_waits(const Trace &trace, std::size_t most)
{
    using Waits = std::vector<LongWait>;
    const Time threshold = rare_length(count_widths(trace));
    const auto keep_longest = [most](Waits &waits) {
        std::ranges::stable_sort(waits, std::greater(),
                                 [](const LongWait &wait) { return wait.time.length(); });
        waits.resize(std::min(most, waits.size()));
    };
    const auto of_rank = [&](RankId rank, std::size_t) {
        Waits found;
        const IdRange<ThreadId> threads = threads_of(trace, {rank, rank + 1});
        for (ThreadId thread = threads.begin; thread < threads.end; ++thread) {
            for (const Wait &wait : trace.threads[thread].waits) {
                if (wait.end - wait.begin > threshold)
                    found.push_back({{wait.begin, wait.end}, {thread, wait.call}});
                if (found.size() > 2 * most)
                    keep_longest(found);
            }
        }
        keep_longest(found);
        return found;
    };
    return sum_ranks(trace, of_rank, [&](Waits &all, const Waits &more) {
        all.insert(all.end(), more.begin(), more.end());
        keep_longest(all);
    });
}

} // namespace tlog::index

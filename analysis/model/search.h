#pragma once

#include <algorithm>

namespace tlog
{

// The index of the first item for which `is_before` is false, searched outwards from `hint`.
template <class Items, class Predicate>
std::size_t partition_point_near(const Items &items, std::size_t hint, Predicate is_before)
{
    // Most threads have no polls and no interludes.
    if (items.empty())
        return 0;
    std::size_t low = std::min(hint, items.size());
    std::size_t high = low;
    for (std::size_t step = 1; high < items.size() && is_before(items[high]); step *= 2) {
        low = high + 1;
        high = std::min(high + step, items.size());
    }
    for (std::size_t step = 1; low > 0 && !is_before(items[low - 1]); step *= 2) {
        high = low - 1;
        low -= std::min(step, low);
    }
    return std::partition_point(items.data() + low, items.data() + high, is_before) - items.data();
}

} // namespace tlog

#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// These must be inlined: g++ takes a function that only prefetches for one without an effect, and
// drops its calls.

// For a pass that goes backwards: the item, and the cache line before it. Any index will do.
template <class Item>
[[gnu::always_inline]] inline void prefetch_up_to(const Column<Item> &items, std::size_t index)
{
    if (index > items.size())
        return;
    __builtin_prefetch(items.data() + index);
    __builtin_prefetch(items.data() + index - std::min(index, 64 / sizeof(Item)));
}

// A pass over one rank's operations meets their partners all over other ranks' memory. Asking for
// the partner of a later operation hides the wait for it. `operation` must lie in `rank`.
[[gnu::always_inline]] inline void prefetch_partner_ahead(const Trace &trace, const Rank &rank,
                                                          const Operation &operation)
{
    constexpr std::size_t distance = 32;
    const auto index = static_cast<std::size_t>(&operation - rank.operations.data()) + distance;
    if (index >= rank.operations.size())
        return;
    const Operation &later = rank.operations[index];
    if (later.is_message() && later.match != none) {
        const Operation *partner = trace.ranks[later.peer].operations.data() + later.match;
        __builtin_prefetch(&partner->start);
        __builtin_prefetch(&partner->flags);
    }
}

} // namespace tlog

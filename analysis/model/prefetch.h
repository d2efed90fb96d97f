#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// A pass over one rank's operations meets their partners all over other ranks' memory. Asking for
// the partner of a later operation hides the wait for it. `operation` must lie in `rank`.
inline void prefetch_partner_ahead(const Trace &trace, const Rank &rank, const Operation &operation)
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

// Which ranks are shown, and in what order.
#pragma once

#include "analysis/assessment/assessment.h"

#include <set>
#include <string_view>

namespace tlog::view
{

enum class SortKey : std::uint8_t { rank, waiting, caused_waiting, computing };

struct RankOrder {
    SortKey key = SortKey::rank;
    std::vector<RankId> filter; // sorted; empty means all
    std::set<RankId> pinned;    // stay at the top, whatever the filter
    std::set<RankId> expanded;  // show their threads, regions and flame charts
    std::set<RankId> half_open; // of those, the ones without flame charts, as at the start

    [[nodiscard]] bool is_open(RankId rank) const
    {
        return expanded.contains(rank) && !half_open.contains(rank);
    }
    void open(const std::set<RankId> &ranks);

    [[nodiscard]] bool shows(RankId rank) const;
    // The filtered ranks, largest figure first. `whole` is that of the whole run.
    [[nodiscard]] std::vector<RankId> sorted(const Assessment &whole) const;
    // The seconds that a rank is sorted by.
    [[nodiscard]] double figure(const Assessment &whole, RankId rank) const;
    bool operator==(const RankOrder &) const = default;
};

// Without the ranks that the trace lacks. If it has none of the filtered ones, all are shown.
RankOrder fitted(RankOrder order, const Trace &trace);

} // namespace tlog::view

#include "viewer/model/rank_order.h"

#include <algorithm>

namespace tlog::view
{

void RankOrder::open(const std::set<RankId> &ranks)
{
    for (const RankId rank : ranks) {
        expanded.insert(rank);
        half_open.erase(rank);
    }
}

bool RankOrder::shows(RankId rank) const
{
    return filter.empty() || pinned.contains(rank) ||
           std::binary_search(filter.begin(), filter.end(), rank);
}

double RankOrder::figure(const Assessment &whole, RankId rank) const
{
    if (key == SortKey::caused_waiting)
        return whole.causes.caused_wait_s[rank];
    return whole.summary.ranks[rank]
        .time[key == SortKey::waiting ? State::waiting : State::computing];
}

std::vector<RankId> RankOrder::sorted(const Assessment &whole) const
{
    std::vector<RankId> ranks = filter;
    if (ranks.empty())
        for (const RankSummary &rank : whole.summary.ranks)
            ranks.push_back(rank.rank);
    if (key != SortKey::rank)
        std::stable_sort(ranks.begin(), ranks.end(),
                         [&](RankId a, RankId b) { return figure(whole, a) > figure(whole, b); });
    return ranks;
}

RankOrder fitted(RankOrder order, const Trace &trace)
{
    const auto is_absent = [&trace](RankId rank) { return rank >= std::ssize(trace.ranks); };
    std::erase_if(order.filter, is_absent);
    std::erase_if(order.pinned, is_absent);
    std::erase_if(order.expanded, is_absent);
    return order;
}

} // namespace tlog::view

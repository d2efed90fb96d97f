#include "viewer/model/rank_order.h"

#include <algorithm>
#include <charconv>

namespace tlog::view
{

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

std::vector<RankId> parse_ranks(std::string_view text, std::size_t count)
{
    const char *at = text.data();
    const char *const end = at + text.size();
    const auto skip = [&](std::string_view characters) {
        while (at != end && characters.find(*at) != std::string_view::npos)
            ++at;
    };
    const auto number = [&] {
        std::size_t value = 0;
        const auto [next, error] = std::from_chars(at, end, value);
        if (error == std::errc::invalid_argument)
            throw std::invalid_argument("give ranks as in 0-3,8");
        if (error != std::errc{} || value >= count)
            throw std::invalid_argument("the last rank is " + std::to_string(count - 1));
        at = next;
        skip(" ");
        return value;
    };

    std::vector<bool> chosen(count);
    for (skip(" ,"); at != end; skip(" ,")) {
        const std::size_t first = number();
        std::size_t last = first;
        if (at != end && *at == '-') {
            ++at;
            skip(" ");
            last = at == end || *at == ',' ? count - 1 : number();
        }
        if (last < first)
            throw std::invalid_argument("a range of ranks must not run backwards");
        for (std::size_t rank = first; rank <= last; ++rank)
            chosen[rank] = true;
    }
    std::vector<RankId> ranks;
    for (std::size_t rank = 0; rank < count; ++rank)
        if (chosen[rank])
            ranks.push_back(static_cast<RankId>(rank));
    return ranks;
}

} // namespace tlog::view

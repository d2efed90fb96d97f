#include "analysis/match/channels.h"

#include "analysis/model/lookup.h"

#include <algorithm>
#include <numeric>

namespace tlog
{
namespace
{

void order_across_threads(const Trace &trace, const Rank &rank, RankChannels &channels)
{
    const auto arrival = [&](OperationId id) {
        return arrival_of(trace, rank, rank.operations[id]);
    };
    const Thread &main = trace.threads[rank.first_thread];
    if (main.end_operation == rank.operations.size())
        return;
    channels.order.resize(rank.operations.size());
    std::iota(channels.order.begin(), channels.order.end(), 0);
    std::ranges::sort(channels.order, {},
                      [&](OperationId id) { return std::pair(arrival(id), id); });
}

void number_around_skips(const Trace &trace, const Rank &rank, RankChannels &channels)
{
    std::ranges::stable_sort(channels.skips, {}, &Skip::time);
    auto skip = channels.skips.begin();
    channels.positions.resize(rank.operations.size());
    for (std::size_t index = 0; index < rank.operations.size(); ++index) {
        const OperationId id = channels.at(index);
        const Operation &operation = rank.operations[id];
        const auto precedes = [&] {
            return skip->thread == operation.start_thread
                       ? skip->before <= id
                       : skip->time <= arrival_of(trace, rank, operation);
        };
        for (; skip != channels.skips.end() && precedes(); ++skip)
            channels.totals.at(skip->channel) += skip->count;
        if (is_matchable(operation))
            channels.positions[id] = channels.totals.at(channels.channel_of(operation, id))++;
    }
    for (; skip != channels.skips.end(); ++skip)
        channels.totals.at(skip->channel) += skip->count;
}

} // namespace

void order_operations(const Trace &trace, std::vector<RankChannels> &channels)
{
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        order_across_threads(trace, trace.ranks[rank], channels[rank]);
        if (!channels[rank].skips.empty())
            number_around_skips(trace, trace.ranks[rank], channels[rank]);
    });
}

MemberIndex::MemberIndex(const Trace &trace) : trace_(trace), sorted_(trace.communicators.size())
{
    for (CommId comm = 0; comm < sorted_.size(); ++comm) {
        const std::vector<RankId> &members = trace.communicators[comm].members;
        if (std::ranges::is_sorted(members))
            continue;
        sorted_[comm].resize(members.size());
        std::iota(sorted_[comm].begin(), sorted_[comm].end(), 0);
        std::ranges::sort(sorted_[comm], {}, [&](std::uint32_t index) { return members[index]; });
    }
}

std::uint32_t MemberIndex::of(CommId comm, RankId rank) const
{
    const std::vector<RankId> &members = trace_.communicators[comm].members;
    if (static_cast<std::size_t>(rank) < members.size() && members[rank] == rank)
        return static_cast<std::uint32_t>(rank);
    const std::vector<std::uint32_t> &sorted = sorted_[comm];
    if (sorted.empty()) {
        const auto found = std::ranges::lower_bound(members, rank);
        return found != members.end() && *found == rank
                   ? static_cast<std::uint32_t>(found - members.begin())
                   : none;
    }
    const auto found = std::ranges::lower_bound(
        sorted, rank, {}, [&](std::uint32_t index) { return members[index]; });
    return found != sorted.end() && members[*found] == rank ? *found : none;
}

void store_matches(Trace &trace, std::vector<RankChannels> channels)
{
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        const Column<std::uint32_t> matches = std::move(channels[rank].matches);
        const std::uint32_t *match = matches.data();
        for (Operation &operation : trace.ranks[rank].operations)
            operation.match = *match++;
    });
}

} // namespace tlog

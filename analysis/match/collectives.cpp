// All members of a communicator start its collectives in the same order.
#include "analysis/match/channels.h"

#include "analysis/base/parallel.h"
#include "analysis/model/lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

namespace tlog
{
namespace
{

// The collectives of one channel.
struct Series {
    Channel channel;
    std::uint64_t dense = 0;           // positions below this all occur
    std::vector<std::uint64_t> sparse; // and these, after skips; sorted
    std::uint64_t first = 0;           // in Trace::collectives

    std::uint64_t size() const { return dense + sparse.size(); }
    std::uint64_t position_at(std::uint64_t index) const
    {
        return index < dense ? index : sparse[index - dense];
    }
    std::uint64_t index_of(std::uint64_t position) const
    {
        return position < dense
                   ? position
                   : dense + (std::ranges::lower_bound(sparse, position) - sparse.begin());
    }
};

class CollectiveMatcher
{
public:
    CollectiveMatcher(Trace &trace, const std::vector<RankChannels> &channels)
        : trace_(trace), channels_(channels), members_(trace)
    {
    }

    void match()
    {
        find_series();
        if (!allocate())
            return;
        parallel_for(trace_.ranks.size(),
                     [&](std::size_t rank, std::size_t) { enrol(static_cast<RankId>(rank)); });
        for (const Series &series : series_)
            check(series);
        find_last_arrivals(trace_);
    }

private:
    template <class Visit>
    void for_each_collective(RankId rank, Visit visit)
    {
        const RankChannels &own = channels_[rank];
        Column<Operation> &operations = trace_.ranks[rank].operations;
        for (std::size_t index = 0; index < operations.size(); ++index) {
            const OperationId id = own.at(index);
            Operation &operation = operations[id];
            if (operation.kind == OperationKind::collective && is_matchable(operation) &&
                !trace_.communicators[operation.comm].is_self)
                visit(id, operation, own.channel_of(operation, id));
        }
    }

    void find_series()
    {
        std::vector<std::vector<Series>> by_rank(trace_.ranks.size());
        parallel_for(by_rank.size(), [&](std::size_t rank, std::size_t) {
            FlatMap<Channel, std::size_t> known;
            std::vector<Series> &own = by_rank[rank];
            const Column<std::uint64_t> &positions = channels_[rank].positions;
            for_each_collective(static_cast<RankId>(rank),
                                [&](OperationId id, Operation &, const Channel &channel) {
                                    const std::size_t index = known.at(channel, own.size());
                                    if (index == own.size())
                                        own.push_back({channel, 0, {}});
                                    if (positions.empty() || positions[id] == own[index].dense)
                                        ++own[index].dense;
                                    else
                                        own[index].sparse.push_back(positions[id]);
                                });
        });
        for (std::vector<Series> &own : by_rank) {
            for (const Series &part : std::exchange(own, {})) {
                operations_ += part.size();
                const std::size_t index = series_index_.at(part.channel, series_.size());
                if (index == series_.size())
                    series_.push_back({part.channel, 0, {}});
                series_[index].dense = std::max(series_[index].dense, part.dense);
                series_[index].sparse.insert(series_[index].sparse.end(), part.sparse.begin(),
                                             part.sparse.end());
            }
        }
        for (Series &series : series_) {
            std::erase_if(series.sparse,
                          [&](std::uint64_t position) { return position < series.dense; });
            std::ranges::sort(series.sparse);
            series.sparse.erase(std::unique(series.sparse.begin(), series.sparse.end()),
                                series.sparse.end());
        }
    }

    bool allocate()
    {
        std::uint64_t collectives = 0;
        std::uint64_t slots = 0;
        for (Series &series : series_) {
            series.first = collectives;
            collectives += series.size();
            slots += series.size() * trace_.communicators[series.channel.comm].members.size();
        }
        // A few ranks' events on a huge communicator must not claim all memory.
        constexpr std::uint64_t most_missing = 100'000'000;
        if (collectives >= none || slots > 4 * operations_ + most_missing) {
            trace_.counters[Counter::incomplete_collectives] += collectives;
            trace_.warnings.push_back(fmt::format(
                "Most members of {} collectives are missing, so no collective is matched.",
                collectives));
            return false;
        }
        trace_.collectives.reserve(collectives);
        trace_.collective_members.assign(slots, none);
        std::uint64_t slot = 0;
        for (const Series &series : series_) {
            const auto size = static_cast<std::uint32_t>(
                trace_.communicators[series.channel.comm].members.size());
            for (std::uint64_t index = 0; index < series.size(); ++index, slot += size)
                trace_.collectives.push_back({slot, series.channel.comm, size});
        }
        return true;
    }

    void enrol(RankId rank)
    {
        struct Cursor {
            const Series *series = nullptr;
            std::uint32_t member = none;
            std::uint64_t position = 0;
        };
        FlatMap<Channel, Cursor> cursors;
        const Column<std::uint64_t> &positions = channels_[rank].positions;
        for_each_collective(rank, [&](OperationId id, Operation &operation,
                                      const Channel &channel) {
            Cursor &cursor = cursors.at(channel);
            if (!cursor.series)
                cursor = {&series_[series_index_.get(channel, 0)], members_.of(channel.comm, rank),
                          0};
            if (cursor.member == none) {
                operation.flags |= operation_unmatched;
                return;
            }
            const std::uint64_t position = positions.empty() ? cursor.position++ : positions[id];
            operation.match = static_cast<std::uint32_t>(cursor.series->first +
                                                         cursor.series->index_of(position));
            trace_.collective_members[trace_.collectives[operation.match].first_member +
                                      cursor.member] = id;
        });
    }

    // Counts the collectives that lack a member which did not merely skip them.
    void check(const Series &series)
    {
        const std::vector<RankId> &ranks = trace_.communicators[series.channel.comm].members;
        for (std::uint64_t index = 0; index < series.size(); ++index) {
            Collective &collective = trace_.collectives[series.first + index];
            const auto members = members_of(trace_, collective);
            collective.complete = std::ranges::find(members, none) == members.end();
            bool lacks = false;
            for (std::uint32_t member = 0; !collective.complete && member < collective.size;
                 ++member)
                lacks |= members[member] == none &&
                         channels_[ranks[member]].totals.get(series.channel, 0) <=
                             series.position_at(index);
            if (!lacks)
                continue;
            ++trace_.counters[Counter::incomplete_collectives];
            for (std::uint32_t member = 0; member < collective.size; ++member)
                if (members[member] != none)
                    trace_.ranks[ranks[member]].operations[members[member]].flags |=
                        operation_unmatched;
        }
    }

    Trace &trace_;
    const std::vector<RankChannels> &channels_;
    MemberIndex members_;
    std::vector<Series> series_;
    FlatMap<Channel, std::size_t> series_index_;
    std::uint64_t operations_ = 0;
};

// Goes member by member through collectives of one communicator, to read each rank's memory in
// order. Members that disagree on the kind or the root leave the kind unknown.
std::uint64_t find_last_in(Trace &trace, std::span<Collective> block)
{
    const Communicator &comm = trace.communicators[block.front().comm];
    struct Seen {
        bool any = false;
        bool differs = false;
        RankId root = no_rank;
    };
    std::vector<Seen> seen(block.size());
    for (Collective &collective : block)
        collective.last_arrival = dawn;
    for (std::uint32_t member = 0; member < comm.members.size(); ++member) {
        const Rank &rank = trace.ranks[comm.members[member]];
        for (std::size_t index = 0; index < block.size(); ++index) {
            Collective &collective = block[index];
            const OperationId id = trace.collective_members[collective.first_member + member];
            if (id == none)
                continue;
            const Operation &operation = rank.operations[id];
            if (!std::exchange(seen[index].any, true)) {
                collective.kind = operation.collective;
                seen[index].root = operation.peer;
            }
            seen[index].differs |= operation.collective != collective.kind ||
                                   (operation.peer != seen[index].root && comm.first_group == 0);
            const Time arrival = arrival_of(trace, rank, operation);
            if (arrival > collective.last_arrival && !operation.has(operation_start_unknown)) {
                collective.last = member;
                collective.last_thread = start_of(rank, operation).thread;
                collective.last_arrival = arrival;
            }
        }
    }
    std::uint64_t mismatched = 0;
    for (std::size_t index = 0; index < block.size(); ++index) {
        if (seen[index].differs) {
            block[index].kind = CollectiveKind::unknown;
            ++mismatched;
        }
    }
    return mismatched;
}

} // namespace

void find_last_arrivals(Trace &trace)
{
    constexpr std::size_t block_size = 256;
    std::atomic<std::uint64_t> mismatched = 0;
    parallel_for((trace.collectives.size() + block_size - 1) / block_size, [&](std::size_t block,
                                                                               std::size_t) {
        std::span<Collective> rest = std::span(trace.collectives).subspan(block * block_size);
        rest = rest.first(std::min(rest.size(), block_size));
        while (!rest.empty()) {
            std::size_t run = 1;
            while (run < rest.size() && rest[run].comm == rest[0].comm)
                ++run;
            mismatched += find_last_in(trace, rest.first(run));
            rest = rest.subspan(run);
        }
    });
    trace.counters[Counter::mismatched_collectives] = mismatched;
}

void match_collectives(Trace &trace, const std::vector<RankChannels> &channels)
{
    CollectiveMatcher(trace, channels).match();
}

} // namespace tlog

// What reading hands to matching about a rank, beyond its operations.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/model/operation.h"

namespace tlog
{

// MPI's message envelope. Operations with the same one match in the order of their starts.
struct Channel {
    CommId comm = none;
    RankId peer = no_rank; // no_rank for collectives
    std::int32_t tag = any_tag;
    std::uint32_t number = 0; // of a persistent collective, a partitioned transfer or a window
    OperationKind kind = OperationKind::send;

    bool operator==(const Channel &) const = default;
};

constexpr std::uint64_t hash_of(const Channel &channel)
{
    return hash_of(hash_of(pair_key(channel.comm, channel.peer)) ^
                   pair_key(channel.number, channel.tag)) +
           static_cast<unsigned>(channel.kind);
}

// Operations that passed while nothing was recorded.
struct Skip {
    Channel channel;
    std::uint64_t count;
    Time time;
    std::uint32_t thread; // Thread::number
    OperationId before;   // the next operation of that thread
};

struct RankChannels {
    FlatMap<std::uint64_t, std::uint32_t> numbers; // by OperationId, where it is not 0
    Column<Skip> skips;

    // These come from order_operations(), and are empty where they would say nothing new.
    Column<OperationId> order;              // by start time, for a rank with several threads
    Column<std::uint64_t> positions;        // by OperationId, in its channel, for a rank with skips
    FlatMap<Channel, std::uint64_t> totals; // with the skipped ones, likewise

    // Operation::match, by OperationId, until store_matches(). Matching writes it three times, and
    // a trace that outgrows the memory would have all its operations written to disk each time.
    Column<std::uint32_t> matches;

    OperationId at(std::size_t index) const
    {
        return order.empty() ? static_cast<OperationId>(index) : order[index];
    }

    Channel channel_of(const Operation &operation, OperationId id) const
    {
        const std::uint32_t number = numbers.size() == 0 ? 0 : numbers.get(id, 0);
        if (operation.kind == OperationKind::collective)
            return {operation.comm, no_rank, any_tag, number, operation.kind};
        return {operation.comm, operation.peer, operation.tag, number, operation.kind};
    }
};

} // namespace tlog

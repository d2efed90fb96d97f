#include "analysis/replay/costs.h"

#include "analysis/match/clocks.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tlog
{
namespace
{

std::uint64_t block_of(const Trace &trace, const mesh::Part &part, const CollectiveDetail &bytes)
{
    using enum CollectiveKind;
    switch (part.kind) {
    case broadcast:
        return bytes.received > 0 ? bytes.received : bytes.sent;
    case scatter:
    case scatterv:
        return part.member == part.root ? bytes.sent / part.size : bytes.received;
    case gather:
    case gatherv:
        return part.member == part.root ? bytes.received / part.size : bytes.sent;
    case allgather:
    case allgatherv:
        return bytes.received / part.size;
    case alltoall:
    case alltoallv:
    case alltoallw:
    case reduce_scatter:
    case reduce_scatter_block:
        return bytes.sent / part.size;
    case allreduce: // Score-P counts the buffer once for each member
        return bytes.sent / (trace.creator.starts_with("Score-P") ? part.size : 1);
    default:
        return bytes.sent;
    }
}

} // namespace

mesh::Part part_of(const Trace &trace, const Protocol &protocol, RankId rank,
                   const Operation &operation)
{
    const Collective &collective = trace.collectives[operation.match];
    mesh::Part part = {collective.kind, collective.size, protocol.member_of(collective.comm, rank)};
    if (const std::uint32_t root =
            operation.peer == no_rank ? none : protocol.member_of(collective.comm, operation.peer);
        root != none)
        part.root = root;
    part.block = block_of(trace, part, trace.ranks[rank].collective_details[operation.tag]);
    // The two groups of an intercommunicator do not agree on a root.
    if (trace.communicators[collective.comm].first_group != 0)
        part.kind = CollectiveKind::allreduce;
    return part;
}

Costs::Costs(const WhatIf &what_if) : what_if_(what_if), latency_(message(0)) {}

Time Costs::message(std::uint64_t bytes) const
{
    // A damaged size must not make the times overflow.
    constexpr double longest_s = 1e6;
    return what_if_.network == NetworkKind::modelled
               ? std::llround(1e9 * std::min(longest_s, what_if_.message_s(bytes)))
               : 0;
}

Time Costs::sending(std::uint64_t bytes) const
{
    return std::max<Time>(0, message(bytes) - latency_);
}

Time Costs::collective(const mesh::Part &part) const
{
    using enum CollectiveKind;
    const Time levels = std::bit_width(part.size - 1), others = part.size - 1;
    const bool is_root = part.member == part.root;
    const Time spreading = levels * latency_ + others * sending(part.block);
    switch (part.kind) {
    case broadcast:
        return levels * (is_root ? sending(part.block) : message(part.block));
    case reduce:
        return is_root ? levels * message(part.block) : sending(part.block);
    case scatter:
    case scatterv:
        return is_root ? others * sending(part.block) : spreading;
    case gather:
    case gatherv:
        return is_root ? spreading : sending(part.block);
    case allgather:
    case allgatherv:
        return spreading;
    case alltoall:
    case alltoallv:
    case alltoallw:
    case reduce_scatter:
    case reduce_scatter_block:
        return others * message(part.block);
    default:
        return levels * message(part.block);
    }
}

std::optional<Line> fit_line(const Trace &trace)
{
    double count = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
    for (const Thread &thread : trace.threads) {
        const Rank &rank = trace.ranks[thread.rank];
        for (const Wait &wait : thread.waits) {
            if (wait.kind != WaitKind::late_sender)
                continue;
            double bytes = 0;
            int receives = 0;
            for (const OperationId id :
                 completed_by(trace, {rank.first_thread + thread.number, wait.call}))
                if (rank.operations[id].kind == OperationKind::receive) {
                    bytes = static_cast<double>(rank.operations[id].bytes);
                    ++receives;
                }
            if (receives != 1)
                continue;
            const double time = seconds(thread.calls.leave[wait.call] - wait.end);
            count += 1;
            sum_x += bytes;
            sum_y += time;
            sum_xx += bytes * bytes;
            sum_xy += bytes * time;
        }
    }
    if (count == 0)
        return std::nullopt;
    const double spread = count * sum_xx - sum_x * sum_x;
    const bool sizes_differ = spread > 1e-9 * count * sum_xx;
    const double slope =
        sizes_differ ? std::max(0.0, (count * sum_xy - sum_x * sum_y) / spread) : 0;
    const double latency = (sum_y - slope * sum_x) / count;
    return latency >= 0 ? Line{latency, slope} : Line{0, sum_xy / sum_xx};
}

} // namespace tlog

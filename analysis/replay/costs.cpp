#include "analysis/replay/costs.h"

#include "analysis/match/clocks.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tlog
{
namespace
{

std::uint64_t block_of(const mesh::Part &part, const CollectiveDetail &bytes)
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
    default:
        return bytes.sent;
    }
}

// What an operation takes after its last peer has arrived. Making a handle is more than messages.
double awaited(const Trace &trace, const Protocol &protocol, const Costs &costs, RankId rank,
               const Operation &operation)
{
    if (operation.kind == OperationKind::receive)
        return static_cast<double>(costs.message(operation.bytes));
    if (operation.kind != OperationKind::collective || operation.match == none ||
        operation.collective >= CollectiveKind::create_handle ||
        operation.has(operation_neighborhood))
        return 0;
    return static_cast<double>(costs.collective(part_of(trace, protocol, rank, operation)));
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
    part.block = block_of(part, trace.ranks[rank].collective_details[operation.tag]);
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

std::optional<CostLine> fit_line(const Trace &trace, const Protocol &protocol)
{
    // Costs are linear, so on these two lines they count the latencies and the bytes of a call.
    const WhatIf unit_latency = on_line({1e-9, 0}), unit_byte = on_line({0, 1e-9});
    const Costs latencies(unit_latency), bytes(unit_byte);
    double sum_aa = 0, sum_ab = 0, sum_bb = 0, sum_at = 0, sum_bt = 0;
    std::size_t samples = 0, operations = 0;
    for (const Thread &thread : trace.threads) {
        const Rank &rank = trace.ranks[thread.rank];
        operations += thread.completions.size();
        auto completion = thread.completions.begin();
        for (const Wait &wait : thread.waits) {
            if (wait.kind != WaitKind::late_sender && wait.kind != WaitKind::all_members)
                continue;
            double a = 0, b = 0;
            for (; completion != thread.completions.end() &&
                   rank.operations[*completion].end <= wait.call;
                 ++completion)
                if (const Operation &operation = rank.operations[*completion];
                    operation.end == wait.call) {
                    a = std::max(a, awaited(trace, protocol, latencies, thread.rank, operation));
                    b = std::max(b, awaited(trace, protocol, bytes, thread.rank, operation));
                }
            const double time = seconds(thread.calls.leave[wait.call] - wait.end);
            samples += a > 0 ? 1 : 0;
            sum_aa += a * a;
            sum_ab += a * b;
            sum_bb += b * b;
            sum_at += a * time;
            sum_bt += b * time;
        }
    }
    // One first barrier, with its start-up costs, says nothing about thousands of messages.
    constexpr std::size_t enough_samples = 20, most_operations_each = 10;
    if (samples == 0 || (samples < enough_samples && samples * most_operations_each < operations))
        return std::nullopt;
    const double spread = sum_aa * sum_bb - sum_ab * sum_ab;
    const bool sizes_differ = spread > 1e-9 * sum_aa * sum_bb;
    const double slope =
        sizes_differ ? std::max(0.0, (sum_aa * sum_bt - sum_ab * sum_at) / spread) : 0;
    const double latency = (sum_at - slope * sum_ab) / sum_aa;
    return latency >= 0 ? CostLine{latency, slope} : CostLine{0, sum_bt / sum_bb};
}

WhatIf on_line(CostLine line)
{
    WhatIf what_if;
    what_if.network = NetworkKind::modelled;
    what_if.message_s = line;
    return what_if;
}

} // namespace tlog

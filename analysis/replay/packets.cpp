#include "analysis/replay/packets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tlog
{

using mesh::Transfer;

Packets::Packets(const Trace &trace, const Protocol &protocol, const Needs &needs,
                 const WhatIf &what_if, std::function<void(OperationRef)> on_end)
    : trace_(trace), protocol_(protocol), needs_(needs), clock_ps_(what_if.clock_ps),
      tasks_(what_if.mesh, [this, tell = std::move(on_end)](std::uint64_t name, mesh::Clock end) {
          const OperationRef ref = {static_cast<RankId>(name >> 32),
                                    static_cast<OperationId>(name)};
          ends_[ref.rank][ref.operation] =
              trace_.active.begin + std::llround(static_cast<double>(end) * clock_ps_ / 1e3);
          tell(ref);
      })
{
    if (trace.ranks.size() > what_if.mesh.nodes())
        throw std::invalid_argument(fmt::format("the trace has {} ranks, but the network {} nodes",
                                                trace.ranks.size(), what_if.mesh.nodes()));
    for (const Rank &rank : trace.ranks)
        ends_.emplace_back(rank.operations.size(), distant_past);
}

void Packets::start(OperationRef ref, Time time)
{
    const Operation &operation = operation_of(trace_, ref);
    const auto clock = static_cast<mesh::Clock>(std::ceil(
        static_cast<double>(std::max<Time>(0, time - trace_.active.begin)) * 1e3 / clock_ps_));
    const std::uint64_t name = pair_key(ref.rank, ref.operation);
    if (operation.is_message()) {
        const bool sends = operation.kind == OperationKind::send;
        tasks_.start(clock, ref.rank, sends ? name : pair_key(operation.peer, operation.match),
                     message_schedule(ref.rank, operation), name);
    } else if (operation.kind == OperationKind::collective) {
        tasks_.start(clock, ref.rank, pair_key(none, operation.match),
                     collective_schedule(ref.rank, operation), name);
    } else {
        const bool fetches = operation.kind == OperationKind::get;
        const auto to = static_cast<mesh::Node>(fetches ? ref.rank : operation.peer);
        tasks_.start(clock, fetches ? operation.peer : ref.rank, name,
                     {{Transfer::unanswered_send, true, to, 0, operation.bytes}}, name);
    }
}

mesh::Schedule Packets::message_schedule(RankId rank, const Operation &message) const
{
    enum Purpose : std::uint8_t { data, clearance };
    const auto peer = static_cast<mesh::Node>(message.peer);
    const bool sends = message.kind == OperationKind::send;
    mesh::Schedule schedule;
    if (needs_.is_rendezvous(rank, message))
        schedule.push_back({sends ? Transfer::receive : Transfer::signal, true, peer, clearance});
    schedule.push_back(
        {sends ? Transfer::send : Transfer::receive, true, peer, data, message.bytes});
    return schedule;
}

mesh::Schedule Packets::collective_schedule(RankId rank, const Operation &operation) const
{
    const Collective &collective = trace_.collectives[operation.match];
    if (operation.has(operation_neighborhood))
        return neighborhood_schedule(rank, collective);
    mesh::Schedule schedule = mesh::schedule_of(part_of(trace_, protocol_, rank, operation));
    for (Transfer &transfer : schedule)
        transfer.peer = trace_.communicators[collective.comm].members[transfer.peer];
    return schedule;
}

// The trace names only whom each member receives from, and the sum of the bytes.
mesh::Schedule Packets::neighborhood_schedule(RankId rank, const Collective &collective) const
{
    mesh::Schedule schedule;
    for (std::uint32_t member = 0; member < collective.size; ++member) {
        const OperationRef ref = member_of(trace_, collective, member);
        const CollectiveDetail &detail =
            trace_.ranks[ref.rank].collective_details[operation_of(trace_, ref).tag];
        const std::vector<RankId> &sources =
            in_neighbors_of(trace_.ranks[ref.rank], operation_of(trace_, ref));
        for (std::uint32_t edge = 0; edge < sources.size(); ++edge) {
            if (sources[edge] == rank)
                schedule.push_back({Transfer::send, false, static_cast<mesh::Node>(ref.rank), edge,
                                    detail.received / sources.size()});
            if (ref.rank == rank)
                schedule.push_back(
                    {Transfer::receive, false, static_cast<mesh::Node>(sources[edge]), edge});
        }
    }
    return schedule;
}

} // namespace tlog

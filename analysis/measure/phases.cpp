#include "analysis/measure/phases.h"

#include "analysis/match/channels.h"
#include "analysis/model/delivery.h"
#include "analysis/model/shards.h"

namespace tlog
{

namespace
{

// By collective: whether all ranks are in it, each with a blocking call of its first thread.
Column<bool> mark_boundaries(const Trace &trace)
{
    Records<std::uint32_t> others;
    for_own_ranks(trace, [&](RankId rank, std::size_t worker) {
        for (const Operation &operation : trace.ranks[rank].operations)
            if (operation.kind == OperationKind::collective && operation.match != none &&
                (operation.has(operation_request) || operation.start_thread != 0))
                others.of(worker).push_back(operation.match);
    });
    deliver(trace, others, [&](std::uint32_t id) { return owner_of_collective(trace, id); });
    const IdRange<std::uint32_t> own = own_collectives(trace);
    Column<bool> marks;
    for (std::uint32_t id = own.begin; id < own.end; ++id)
        marks.push_back(trace.collectives[id].complete &&
                        trace.collectives[id].size == trace.ranks.size());
    for (const std::uint32_t id : others.joined())
        marks[id - own.begin] = false;
    return concatenate(trace, std::move(marks));
}

} // namespace

std::vector<Column<CallId>> find_phases(const Trace &trace)
{
    const Column<bool> is_boundary = mark_boundaries(trace);
    std::vector<Column<CallId>> boundaries(trace.ranks.size());
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        for (const Operation &operation : trace.ranks[rank].operations)
            if (operation.kind == OperationKind::collective && operation.match != none &&
                is_boundary[operation.match])
                boundaries[rank].push_back(operation.start);
    });
    return boundaries;
}

} // namespace tlog

#include "analysis/measure/phases.h"

#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{
namespace
{

using Boundaries = std::vector<std::vector<CallId>>;

Boundaries find_collectives(const Trace &trace)
{
    std::vector<std::uint32_t> members(trace.collectives.size());
    const auto for_each_blocking = [&](const Rank &rank, auto visit) {
        const Thread &thread = trace.threads[rank.first_thread];
        for (OperationId id = thread.first_operation; id < thread.end_operation; ++id)
            if (const Operation &operation = rank.operations[id];
                operation.kind == OperationKind::collective && operation.match != none &&
                !operation.has(operation_request))
                visit(operation);
    };
    for (const Rank &rank : trace.ranks)
        for_each_blocking(rank, [&](const Operation &operation) { ++members[operation.match]; });
    Boundaries boundaries;
    for (const Rank &rank : trace.ranks) {
        std::vector<CallId> &calls = boundaries.emplace_back();
        for_each_blocking(rank, [&](const Operation &operation) {
            if (members[operation.match] == trace.ranks.size())
                calls.push_back(operation.start);
        });
    }
    return boundaries;
}

std::optional<Boundaries> find_common_calls(const Trace &trace)
{
    const auto counts_of = [&](const Rank &rank) {
        std::vector<CallId> counts(trace.places.size());
        const Calls &calls = trace.threads[rank.first_thread].calls;
        for (const PlaceId place : calls.place)
            ++counts[place];
        return counts;
    };
    std::vector<CallId> common = counts_of(trace.ranks.front());
    for (const Rank &rank : trace.ranks)
        std::ranges::transform(common, counts_of(rank), common.begin(),
                               [](CallId a, CallId b) { return a == b ? a : CallId(0); });

    Boundaries boundaries;
    std::vector<PlaceId> order;
    for (const Rank &rank : trace.ranks) {
        const Calls &calls = trace.threads[rank.first_thread].calls;
        std::vector<CallId> &own = boundaries.emplace_back();
        for (CallId call = 0; call < calls.size(); ++call) {
            if (common[calls.place[call]] == 0)
                continue;
            if (boundaries.size() == 1)
                order.push_back(calls.place[call]);
            if (order[own.size()] != calls.place[call])
                return std::nullopt;
            own.push_back(call);
        }
    }
    return boundaries;
}

} // namespace

Boundaries find_phases(const Trace &trace, bool each_step)
{
    Boundaries collectives = find_collectives(trace);
    if (each_step)
        if (auto calls = find_common_calls(trace);
            calls && calls->front().size() > collectives.front().size())
            return std::move(*calls);
    return collectives;
}

} // namespace tlog

#include "analysis/measure/phases.h"

namespace tlog
{

std::vector<std::vector<CallId>> find_phases(const Trace &trace)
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
    std::vector<std::vector<CallId>> boundaries;
    for (const Rank &rank : trace.ranks) {
        std::vector<CallId> &calls = boundaries.emplace_back();
        for_each_blocking(rank, [&](const Operation &operation) {
            if (members[operation.match] == trace.ranks.size())
                calls.push_back(operation.start);
        });
    }
    return boundaries;
}

} // namespace tlog

#include "analysis/network/costliest.h"

#include "analysis/model/call_costs.h"
#include "analysis/network/traffic.h"

#include <bit>
#include <tuple>

namespace tlog
{
namespace
{

std::string bench_name(CollectiveKind kind, bool is_neighborhood)
{
    if (kind == CollectiveKind::unknown)
        return "exchange";
    return (is_neighborhood ? "neighbor_" : "") +
           std::string(kind == CollectiveKind::broadcast ? "bcast" : name_of(kind));
}

} // namespace

std::vector<CostlyOperation> costliest_operations(const Trace &trace)
{
    struct Sum {
        double bytes = 0;
        double count = 0;
        double transfer_s = 0;
    };
    std::map<std::tuple<CollectiveKind, bool, std::uint64_t>, Sum> sums;
    for (RankId rank = 0; rank < static_cast<RankId>(trace.ranks.size()); ++rank)
        for (const Operation &operation : trace.ranks[rank].operations) {
            std::optional<std::uint64_t> bytes;
            if (operation.kind == OperationKind::collective)
                bytes = block_bytes(trace, rank, operation);
            else if (operation.is_message() && operation.peer != no_rank)
                bytes = operation.bytes;
            if (!bytes || operation.has(operation_cancelled))
                continue;
            Sum &sum = sums[{operation.collective, operation.has(operation_neighborhood),
                             std::bit_floor(*bytes)}];
            sum.bytes += static_cast<double>(*bytes);
            sum.count++;
            sum.transfer_s += operation_cost(trace, rank, operation);
        }

    std::vector<CostlyOperation> operations;
    operations.reserve(sums.size());
    for (const auto &[key, sum] : sums)
        operations.push_back({bench_name(std::get<0>(key), std::get<1>(key)),
                              static_cast<std::uint64_t>(std::min(sum.bytes / sum.count, 1e18)),
                              sum.transfer_s});
    std::stable_sort(operations.begin(), operations.end(),
                     [](const auto &a, const auto &b) { return a.transfer_s > b.transfer_s; });
    return operations;
}

} // namespace tlog

#include "analysis/index/grouping.h"

#include <algorithm>
#include <bit>

namespace tlog::index
{
namespace
{

std::size_t group_size(std::size_t count, std::size_t most)
{
    most = std::max<std::size_t>(most, 1);
    return std::bit_ceil((count + most - 1) / most);
}

} // namespace

double RankGroup::running_s() const
{
    return std::max(time[State::computing] - core_use.preempted_s - core_use.blocked_s, 0.0);
}

std::optional<IdleThreads> idle_threads_in(const Summary &summary)
{
    double idle_s = 0, mpi_s = 0, total_s = 0;
    for (const RankSummary &rank : summary.ranks) {
        idle_s += rank.time[State::idle];
        mpi_s += rank.time.mpi();
        total_s += rank.time.total();
    }
    if (!summary.efficiency || idle_s <= 0.01 * total_s || 4 * idle_s < mpi_s)
        return std::nullopt;
    return IdleThreads{idle_s / total_s, mpi_s / total_s};
}

std::vector<RankGroup> group_ranks(const Assessment &figures, const std::vector<RankId> &order,
                                   std::size_t most)
{
    const std::size_t size = group_size(order.size(), most);
    const auto &summaries = figures.summary.ranks;
    std::vector<RankGroup> groups;
    for (const RankId rank : order) {
        const auto summary =
            std::partition_point(summaries.begin(), summaries.end(),
                                 [rank](const RankSummary &s) { return s.rank < rank; });
        if (summary == summaries.end() || summary->rank != rank)
            continue;
        if (groups.empty() || groups.back().ranks.size() == size)
            groups.emplace_back();
        RankGroup &group = groups.back();
        group.ranks.push_back(rank);
        group.caused_wait_s += figures.causes.caused_wait_s[rank];
        group.finished_early_s += summary->finished_early_s;
        const CoreUse use = summary->core_use.value_or(CoreUse{});
        group.core_use.preempted_s += use.preempted_s;
        group.core_use.blocked_s += use.blocked_s;
        group.core_use.preempted_in_mpi_s += use.preempted_in_mpi_s;
        for (std::size_t state = 0; state < state_count; ++state)
            group.time.by_state[state] += summary->time.by_state[state];
    }
    for (RankGroup &group : groups) {
        const auto count = static_cast<double>(group.ranks.size());
        for (double *time :
             {&group.caused_wait_s, &group.finished_early_s, &group.core_use.preempted_s,
              &group.core_use.blocked_s, &group.core_use.preempted_in_mpi_s})
            *time /= count;
        for (double &time : group.time.by_state)
            time /= count;
    }
    return groups;
}

BlockMatrix group_matrix(const Column<MatrixCell> &cells, std::size_t ranks,
                         std::size_t most_blocks)
{
    BlockMatrix matrix;
    matrix.ranks_per_block = group_size(ranks, most_blocks);
    matrix.size = (ranks + matrix.ranks_per_block - 1) / matrix.ranks_per_block;
    matrix.cells.resize(matrix.size * matrix.size);
    for (const MatrixCell &cell : cells) {
        Traffic &sum = matrix.cells[cell.from / matrix.ranks_per_block * matrix.size +
                                    cell.to / matrix.ranks_per_block];
        sum.messages += cell.traffic.messages;
        sum.bytes += cell.traffic.bytes;
        sum.timed += cell.traffic.timed;
        sum.latency_sum_s += cell.traffic.latency_sum_s;
        sum.latency_max_s = std::max(sum.latency_max_s, cell.traffic.latency_max_s);
    }
    return matrix;
}

} // namespace tlog::index

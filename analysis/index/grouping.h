// Figures of several ranks in one bar or cell, for when there are more ranks than pixels.
#pragma once

#include "analysis/assessment/assessment.h"

namespace tlog::index
{

// Means over its ranks.
struct RankGroup {
    std::vector<RankId> ranks;
    TimeSplit time;
    CoreUse core_use; // 0 where the trace does not tell
    double finished_early_s = 0;
    double caused_wait_s = 0;

    double running_s() const; // the part of its computing in which it had a core
};

// Shares of all ranks' time.
struct IdleThreads {
    double idle = 0;
    double mpi = 0;
};

// The communication efficiency counts idle threads as a loss too. Empty unless they lower it much.
std::optional<IdleThreads> idle_threads_in(const Summary &summary);

// At most `most` groups of neighbours in the given order. Ranks without figures are left out.
std::vector<RankGroup> group_ranks(const Assessment &figures, const std::vector<RankId> &order,
                                   std::size_t most);

// The traffic between blocks of consecutive ranks.
struct BlockMatrix {
    std::size_t ranks_per_block = 1;
    std::size_t size = 0;
    std::vector<Traffic> cells; // by sending block, then by receiving block
};

BlockMatrix group_matrix(const Column<MatrixCell> &cells, std::size_t ranks,
                         std::size_t most_blocks);

} // namespace tlog::index

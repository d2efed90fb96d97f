// The operations and sizes on which a traced program spends most, for `tlog bench overlap`.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

struct CostlyOperation {
    std::string name;        // "alltoall", "neighbor_allgather"; "exchange" for messages
    std::uint64_t bytes = 0; // the mean block or message
    double transfer_s = 0;   // over all ranks; waiting is left out, as a benchmark has none
};

// Costliest first. Sizes within one power of two count as one.
std::vector<CostlyOperation> costliest_operations(const Trace &trace);

} // namespace tlog

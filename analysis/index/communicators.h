// The time in MPI calls, by the communicator that they worked on.
#pragma once

#include "analysis/measure/summary.h"

#include <atomic>

namespace tlog::index
{

// A call counts for the communicator of the operations that it starts, completes or polls. So the
// rows add up to the calls' rows in a Summary, without MPI_Init and MPI_Finalize.
struct CommunicatorRow {
    CommId comm = none;      // none: the trace names none for these calls
    bool is_several = false; // calls such as an MPI_Waitall over two, whose time cannot be divided
    ProfileRow sum;
    std::vector<ProfileRow> functions;
};

// It covers the selection's range and ranks. Throws Cancelled once `stop` is set.
std::vector<CommunicatorRow> profile_communicators(const Trace &trace, const Selection &selection,
                                                   const std::atomic<bool> *stop = nullptr);

} // namespace tlog::index

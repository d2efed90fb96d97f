// Runs a command in the processes of an MPI job.
#pragma once

#include "analysis/base/processes.h"

namespace tlog::cli
{

// Starts MPI, and returns the command's status once all processes are done. If it throws in any,
// the job ends with that message.
int run_on_mpi(const std::function<int(const std::shared_ptr<Processes> &)> &command);

} // namespace tlog::cli

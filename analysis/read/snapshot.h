// The raw logs of a killed or running job, read as the archive that they make now.
#pragma once

#include "analysis/read/source.h"

namespace tlog
{

// Collective. The archive is kept in the cache, so that the next one needs only the new records.
// Without room there, it lies in a temporary folder for as long as the source lasts.
std::unique_ptr<Source> open_snapshot(const std::string &folder, Trace &trace,
                                      const Progress &progress);

// For a run that has an archive of its own by now.
void forget_snapshot(const std::string &folder);

} // namespace tlog

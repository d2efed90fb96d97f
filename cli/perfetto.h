// The JSON trace event format, which the Perfetto UI reads.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/measure/selection.h"
#include "cli/output.h"

namespace tlog::cli
{

// A rank is a process. Each thread has a track of its calls with their waits, and one of its
// regions and marks. Messages are flows, and requests are asynchronous slices.
void write_perfetto(const Trace &trace, const Selection &selection, Output &output,
                    const Progress &progress);

} // namespace tlog::cli

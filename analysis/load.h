// The way in: from a path to a Trace.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/names/labels.h"

namespace tlog
{

// Opens a run's folder (finished, killed or running), an OTF2 anchor file or a classic trace.log,
// and changes nothing there. Damage gives all that can be read, with Trace::warnings.
// It uses the cache, if there is one, and is collective. Throws TraceError or Cancelled.
Trace load_trace(const std::string &path, const Progress &progress = {}, const Naming &naming = {},
                 std::shared_ptr<Processes> processes = one_process());

// What to say after std::bad_alloc, for a trace with that many threads in all its ranks.
std::string no_memory_message(std::size_t threads = 0);

} // namespace tlog

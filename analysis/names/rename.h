#pragma once

#include "analysis/names/labels.h"

namespace tlog
{

// name_code() for a loaded trace. Findings hold names, so the cache keeps each naming's apart.
void rename_code(Trace &trace, const Naming &naming);

} // namespace tlog

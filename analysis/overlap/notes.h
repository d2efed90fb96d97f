// What a reader of the hidden figures must be told.
#pragma once

#include "analysis/overlap/overlap.h"

namespace tlog
{

// Sets Overlap::oversubscribed and Overlap::notes from its rows.
void add_notes(const Trace &trace, Overlap &overlap);

} // namespace tlog

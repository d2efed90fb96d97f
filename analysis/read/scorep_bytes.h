// Score-P counts a collective's buffer once for each member that it goes to or comes from.
#pragma once

#include "analysis/model/trace.h"
#include "analysis/read/record.h"

namespace tlog
{

// Leaves the sizes of the rank's two buffers in a record that ends a collective.
void count_buffers_once(const Trace &trace, RankId rank, Record &record);

} // namespace tlog

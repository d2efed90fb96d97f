// Reads the totals of a summarised run: see libtrace/format/totals.h.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

struct Otf2Tables;

// Sets Trace::totals if the archive, whose locations are in `folder`, has a gap.
void read_totals(const std::string &folder, const Otf2Tables &tables, Trace &trace);

// Once the ranks are read: finds or adds the places of the totals' calls.
void place_totals(Trace &trace);

} // namespace tlog

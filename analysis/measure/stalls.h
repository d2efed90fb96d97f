// Whether progress would cure a stall, or only move its waiting to the next synchronisation.
#pragma once

#include "analysis/measure/selection.h"

#include <optional>

namespace tlog
{

// Of the selected waiting for want of progress while a rank computes before `place`, the share
// that the rank's longer computing between two collectives would cause anyway. Empty unless that
// is most of it.
std::optional<double> imbalance_behind_stalls(const Trace &trace, const Selection &selection,
                                              PlaceId place);

} // namespace tlog

// Where the time of an inefficient run goes, when the findings do not tell.
#pragma once

#include "analysis/findings/detectors.h"

namespace tlog
{

// Sentences, the largest loss first. Empty if the run is efficient, or if the findings account for
// most of what it loses.
std::vector<std::string> explain_losses(const Inquiry &inquiry, const Findings &findings);

} // namespace tlog

// What the commands say about a summary, which has events only at its start and its end.
#pragma once

#include "analysis/measure/selection.h"

#include <string>

namespace tlog::cli
{

// "--from 86399.2 reports on its last 812 ms in full". It names --to as well if the first events
// span more time than the last, or if the user has `asked_for_start`.
std::string options_for_events(const Trace &trace, bool asked_for_start = false);

// A running job's gap grows, so a --from that was just advised may lie in it by now. This moves it
// to the gap's end, with a warning.
void follow_running_summary(Trace &trace, Selection &selection);

// Throws UsageError if the selection reaches into a summary's gap.
void require_events(const Trace &trace, const Selection &selection);

// Throws std::runtime_error for a summary. `what` needs all events.
void refuse_summary(const Trace &trace, const std::string &what);

} // namespace tlog::cli

// The result of tlog replay for a trace, as text and as JSON.
#pragma once

#include "analysis/replay/outcome.h"
#include "cli/output.h"
#include "cli/replay/options.h"

namespace tlog::cli
{

constexpr int replay_schema = 1;

void write_outcome_text(const Trace &trace, const ReplayPlan &plan, const Outcome &outcome,
                        Output &output);
void write_outcome_json(const Trace &trace, const ReplayPlan &plan, const Outcome &outcome,
                        Output &output);

} // namespace tlog::cli

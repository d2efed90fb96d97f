// The options that limit a command to a time range, some ranks or a region.
#pragma once

#include "analysis/measure/selection.h"
#include "cli/command.h"

namespace tlog::cli
{

struct Limits {
    Interval range{distant_past, forever};
    std::vector<RankId> ranks; // sorted and distinct; empty means all
    std::string region;        // empty means all
};

extern const char *const trace_help;

std::vector<Option> with_limit_options(std::vector<Option> options);

// Both throw UsageError; the second if the trace lacks what the limits name.
Limits parse_limits(const Arguments &arguments);
Selection select(const Trace &trace, const Limits &limits);

} // namespace tlog::cli

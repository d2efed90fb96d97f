// What the commands share that set several runs side by side.
#pragma once

#include "analysis/wording/run.h"
#include "cli/command.h"
#include "cli/report/page.h"
#include "cli/report/record.h"

namespace tlog::cli
{

// Throws UsageError if two paths lead to one trace, which would pass for a repeat without noise.
void require_distinct(const std::vector<std::string> &paths);

// Only one trace is in memory at a time.
void for_each_trace(const std::vector<std::string> &paths, const Arguments &arguments,
                    const std::function<void(const Trace &, const Progress &)> &use);

// "-" for 0. `plus` stands before a positive time.
std::string time_cell(std::optional<double> time_s, const char *plus = "");

// `names` has one for each of a difference's values.
void write_differences(const std::vector<wording::RunDifference> &differences,
                       const std::vector<std::string> &names, Page &page);
Table difference_table(const std::vector<wording::RunDifference> &differences);

} // namespace tlog::cli

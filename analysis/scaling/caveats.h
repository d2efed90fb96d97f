// What may make a study's runs a poor measure of scaling. These add to its warnings.
#pragma once

#include "analysis/scaling/study.h"

namespace tlog
{

constexpr double notable_share_of_run = 0.05;

// Throws if the runs are of different programs.
void check_programs(const std::vector<SizeRuns> &sizes, Study &study);
// Returns StudySize::lacks_cores.
bool warn_of_cores(const SizeRuns &runs, const StudySize &size, Study &study);
void warn_of_problem_size(const std::vector<SizeRuns> &sizes, Study &study);
void warn_of_runs(const std::vector<SizeRuns> &sizes, Study &study);

} // namespace tlog

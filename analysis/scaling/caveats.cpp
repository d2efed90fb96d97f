#include "analysis/scaling/caveats.h"

#include "analysis/compare/compare.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

namespace tlog
{

using namespace wording;

namespace
{

// A name alone does not tell: some programs are built once for each size, and many are "a.out".
// Returns whether they make the same calls, and throws if they have nothing to do with each other.
bool check_program(const ScalingRun &base, const ScalingRun &run)
{
    std::set<std::string> files;
    for (const auto &[key, path] : run.paths)
        if (!path.file.empty())
            files.insert(path.file);
    double known = 0, in_same_file = 0, same = 0;
    for (const auto &[key, path] : base.paths)
        if (!path.file.empty() && !files.empty()) {
            ++known;
            in_same_file += files.contains(path.file);
            same += run.paths.contains(key);
        }
    const std::string &one = base.info.program, &other = run.info.program;
    const bool is_alike = 2 * same > known;
    if (one != other && !one.empty() && !other.empty() && !is_alike)
        throw std::runtime_error(fmt::format(
            "{} is a run of {} and {} is one of {}; a scaling study needs runs of one program",
            base.path, one, run.path, other));
    if (known > 0 && in_same_file == 0)
        throw std::runtime_error(fmt::format(
            "{} and {} call MPI from different code; a scaling study needs runs of one program",
            base.path, run.path));
    // A run on one rank may skip most calls, but it makes few that the others do not.
    return 4 * same >= known;
}

double share_without_core(const SizeRuns &size)
{
    return mean_of(size.each([](const ScalingRun &run) {
        return (run.core_use.value_or(CoreUse()).preempted_s +
                run.delays.value_or(Delays()).for_core_s) /
               run.runtime_s;
    }));
}

} // namespace

void check_programs(const std::vector<SizeRuns> &sizes, Study &study)
{
    const ScalingRun &base = sizes.front().first();
    std::vector<std::string> changed;
    for (const SizeRuns &size : sizes)
        for (const ScalingRun &run : size.repeats)
            if (!check_program(base, run))
                changed.push_back(run.path);
    if (!changed.empty())
        study.warnings.push_back(
            fmt::format("Few call paths of {} occur in {}. Was the program changed in between?",
                        base.path, listed(changed)));
}

bool warn_of_cores(const SizeRuns &runs, const StudySize &size, Study &study)
{
    const auto crowded = std::ranges::find_if(
        runs.repeats, [](const ScalingRun &run) { return run.crowded.has_value(); });
    const double share = share_without_core(runs);
    const bool loses = share > notable_share_of_run;
    const std::string loss = fmt::format("time without a core, and waiting for it, take {} of the "
                                         "run time",
                                         percent(share));
    if (crowded == runs.repeats.end()) {
        if (loses)
            study.warnings.push_back(
                fmt::format("On {}, {}. Was the machine busy, or were ranks bound to one core?",
                            size.name, loss));
        return loses;
    }
    const CrowdedHost &host = *crowded->crowded;
    study.warnings.push_back(fmt::format(
        "On {}, {} share {} on {}{}", size.name, counted(host.threads, "thread"),
        counted(host.cores, "core"), host.name,
        !crowded->core_use ? ", so time without a core may pass for computing or communication."
        : loses            ? ": " + loss + ". That is the machine's limit, not the program's."
                : ". Their computing lost little by that, but their messages may have."));
    return loses || !crowded->core_use;
}

void warn_of_problem_size(const std::vector<SizeRuns> &sizes, Study &study)
{
    const auto running_s = [](const SizeRuns &size) {
        return size.compute_s() - mean_of(size.each([](const ScalingRun &run) {
                   return run.core_use.value_or(CoreUse()).preempted_s;
               }));
    };
    const double growth = study.sizes.back().ideal_speedup;
    const double base_s = running_s(sizes.front()), largest_s = running_s(sizes.back());
    if (growth <= 1 || base_s <= 0 || largest_s <= 0)
        return;
    // 0 if each thread keeps its work, and 1 if they share out the base's.
    const double sharing = std::log(base_s / largest_s) / std::log(growth);
    if (!study.is_weak && sharing < 0.2)
        study.warnings.emplace_back("Each rank computes about as long at every size, or longer. If "
                                    "the problem grows with the ranks, use --weak.");
    else if (study.is_weak && sharing > 0.7)
        study.warnings.emplace_back(
            "The ranks share out about the same computing at every size. If "
            "the problem stays the same, leave out --weak.");
    else if (!study.is_weak &&
             std::ranges::count(study.differences, "command", &RunDifference::key) > 0)
        study.warnings.emplace_back(
            "The command lines differ, and strong scaling needs the same problem at every size.");
}

void warn_of_runs(const std::vector<SizeRuns> &sizes, Study &study)
{
    std::map<std::string, std::vector<std::string>> paths_by_warning;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        std::vector<const RunInfo *> repeats;
        for (const ScalingRun &run : sizes[index].repeats) {
            repeats.push_back(&run.info);
            for (const std::string &warning : run.warnings)
                paths_by_warning[warning].push_back(run.path);
        }
        if (const std::string facts = unlike_facts(repeats); !facts.empty())
            study.warnings.push_back(
                fmt::format("The runs on {} count as repeats, but differ in: {}.",
                            study.sizes[index].name, facts));
    }
    if (std::ranges::any_of(study.sizes, &StudySize::has_summary))
        study.warnings.emplace_back("A summary does not tell waiting from transfer, so imbalance "
                                    "that moves from rank to rank counts as communication.");
    for (const auto &[warning, paths] : paths_by_warning)
        study.warnings.push_back(fmt::format("{}: {}", listed(paths), warning));
}

} // namespace tlog

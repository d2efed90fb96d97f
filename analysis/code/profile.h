// Where the computing went, by function, line, call path and rank.
#pragma once

#include "analysis/code/caused.h"
#include "analysis/measure/summary.h"

namespace tlog
{

// Sums over the selected threads, of time outside MPI.
struct CodeRow {
    RoutineId routine = none;
    SiteId site = none;        // of a whole function: its costliest line
    double self_s = 0;         // in its own instructions
    double total_s = 0;        // with all that it calls; recursion counts once
    double caused_wait_s = 0;  // for which it is the function to change
    std::uint64_t samples = 0; // behind `total_s`; 0 for regions
};

// One rank's self time at the end of one call path.
struct PathTime {
    RankId rank = 0;
    FrameId frame = none; // none: an unknown stack, or outside all regions
    double self_s = 0;
    std::uint64_t samples = 0;
};

struct CodeProfile {
    std::vector<CodeRow> routines; // most self time first
    std::vector<CodeRow> lines;    // likewise
    Column<PathTime> paths;        // by rank, then by frame
    double all_s = 0;              // their sum
    double unknown_s = 0;          // the part of it that has no frame
    std::uint64_t samples = 0;
};

// The factor for a rank's sampled time: the clocks know better how long it ran outside MPI. More
// time is missing than chance explains if sampling stopped early; that time goes to no function.
double sample_scale(const Trace &trace, const RankSummary &rank, double sampled_s,
                    std::uint64_t samples);

// `summary` is that of the same selection. Without `caused`, no function causes waiting.
CodeProfile profile_code(const Trace &trace, const CodeMap &map, const Selection &selection,
                         const Summary &summary, std::span<const CausedByCode> caused = {});

// The same from CodeProfile::paths, in one process.
CodeProfile profile_paths(const CodeMap &map, Column<PathTime> paths);

// The named function, outside the runtimes, under which a routine has most of its self time; none
// if no one has half.
RoutineId usual_caller(const CodeMap &map, const CodeProfile &profile, RoutineId routine);

// By rank, the total time of a routine.
std::vector<double> total_by_rank(const Trace &trace, const CodeMap &map,
                                  const CodeProfile &profile, RoutineId routine);

} // namespace tlog

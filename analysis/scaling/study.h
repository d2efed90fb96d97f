// How one program scales, and why it stops. docs/scaling.md defines the figures.
#pragma once

#include "analysis/scaling/loss.h"
#include "analysis/wording/run.h"

namespace tlog
{

constexpr double good_efficiency = 0.8;

// Means over the repeats of one size.
struct StudySize {
    std::string name; // "8 ranks", "4 ranks × 2 threads"
    RunInfo info;     // of the first repeat
    std::uint32_t all_threads = 0;
    std::vector<std::string> paths;
    bool has_summary = false;
    bool lacks_cores = false; // so its times say more about the machine than about the program

    Repeats runtimes_s;
    double runtime_s = 0;
    double ideal_s = 0;
    double speedup = 0; // for weak scaling, that of the work done in a second
    double ideal_speedup = 0;
    std::optional<double> speedup_spread; // a standard deviation
    double efficiency = 0;                // against the base

    std::optional<Efficiency> pop;
    std::optional<double> computation_scalability;
    std::optional<double> global_efficiency;

    Difference lost;          // against `ideal_s`
    std::optional<Loss> loss; // unknown if a run has no MPI calls
    // The largest kind, if the loss is clear, or is notable and leaves the size inefficient.
    std::optional<LossKind> likely_cause;
    std::optional<LossKind> cause; // the same, if noise can explain neither it nor the loss

    double judged_efficiency() const { return global_efficiency.value_or(efficiency); }
};

// A size that was not run. It has as many threads to a rank as the largest that was, or as many
// ranks if only the threads grew.
struct Forecast {
    std::string name;
    std::uint32_t ranks = 0;
    std::uint32_t threads = 0;
    std::uint32_t all_threads = 0;
    std::array<double, 2> runtime_s{}; // each from low to high
    std::array<double, 2> speedup{};
    std::array<double, 2> efficiency{}; // as StudySize::judged_efficiency()
};

struct Study {
    bool is_weak = false;
    std::string name;             // of the program, or the runs' label or command
    std::vector<StudySize> sizes; // the base first, the largest last
    // The largest size up to which all are efficient; none if the base is not.
    std::optional<std::size_t> efficient_size;
    std::vector<Forecast> forecasts;
    std::vector<wording::RunDifference> differences; // with a value for each size

    // Sentences.
    std::string headline;
    std::string cause;
    std::string limit;
    std::string outlook; // the forecast, or why there is none
    std::string noise;
    std::vector<std::string> warnings;
};

// Takes the runs in any order. Throws std::runtime_error if they make no study.
Study study_scaling(std::vector<ScalingRun> runs, bool is_weak);

} // namespace tlog

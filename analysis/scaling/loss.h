// Splits the time that a run loses against ideal scaling by cause, and by the code behind it.
#pragma once

#include "analysis/scaling/run.h"

namespace tlog
{

enum class LossKind : std::uint8_t {
    serial,
    imbalance,
    computing,
    communication,
    io,
    preempted,
    other,
};

struct LossNames {
    const char *key;   // stable, for JSON
    const char *field; // likewise, for its seconds
    const char *title;
};

// By LossKind.
constexpr std::array<LossNames, 7> loss_names = {{
    {"serial", "serial_s", "serial work"},
    {"imbalance", "imbalance_s", "imbalance"},
    {"computing", "computing_s", "more computing"},
    {"communication", "communication_s", "communication"},
    {"io", "io_s", "I/O"},
    {"preempted", "preempted_s", "no core"},
    {"other", "other_s", "other"},
}};

constexpr const LossNames &names_of(LossKind kind)
{
    return loss_names.at(static_cast<std::size_t>(kind));
}

// The runs of one size.
struct SizeRuns {
    std::vector<ScalingRun> repeats;
    double ideal_factor = 1; // ideal scaling multiplies each time of the base by this

    const ScalingRun &first() const { return repeats.front(); }
    Repeats each(const std::function<double(const ScalingRun &)> &figure) const;
    double compute_s() const; // of a rank, as a mean over the repeats
};

// What one function or call loses by one cause.
struct LossPart {
    LossKind kind = LossKind::other;
    CodeName name; // empty for the rest of its kind
    double loss_s = 0;
    std::string why; // a phrase, such as "only rank 0 runs it"
};

// What a call, and the code that leads up to it, lose.
struct PathLoss {
    CodeName name;
    double base_s = 0; // in the call
    double time_s = 0;
    // Unknown if calls that only one size makes divide the computing otherwise.
    std::optional<double> before_loss_s;
    double mpi_loss_s = 0;             // with I/O
    std::optional<double> wait_loss_s; // a part of that
    std::optional<bool> is_clear;      // against the spread of the repeats; unknown without them

    double loss_s() const { return before_loss_s.value_or(0) + mpi_loss_s; }
};

// Seconds of run time. A gain is a negative loss.
struct Loss {
    std::array<Difference, loss_names.size()> by_kind; // they add up to the whole
    std::vector<LossPart> parts;                       // so do these; by kind, the largest first
    std::vector<PathLoss> paths;                       // the largest first
    bool repeats_agree = true;                         // on the largest kind
};

// For each size. The first is the base, and all runs must have MPI calls.
std::vector<Loss> explain_losses(const std::vector<SizeRuns> &sizes, bool is_weak);

} // namespace tlog

// What a comparison needs of one run. It outlives the trace, so two need never be in memory.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/code/code_map.h"
#include "analysis/compare/noise.h"
#include "analysis/measure/summary.h"
#include "analysis/overlap/overlap.h"

namespace tlog
{

// Seconds, unknown for a trace without MPI calls.
struct Spending {
    std::optional<double> compute_s;
    std::optional<double> wait_s;
    std::optional<double> transfer_s;
    std::optional<double> other_s;  // I/O, polling, idle threads, pauses and the tracer
    std::optional<double> hidden_s; // also unknown where exchanges lack a reference
    std::optional<double> mpi_s;    // all time in MPI but I/O, which a summary knows too
};

inline constexpr std::array spending_figures = {&Spending::compute_s,  &Spending::wait_s,
                                                &Spending::transfer_s, &Spending::other_s,
                                                &Spending::hidden_s,   &Spending::mpi_s};

// One function at one site, or at the end of one call path.
struct SiteProfile {
    std::string function;
    std::string label;    // empty if the trace does not say
    std::string place;    // for a reader; of a path, it leads with the user's own line
    std::string own_site; // of a path
    std::string route;    // of a path: its functions, which an edit of the source seldom changes
    std::string frames;   // of a path: each with its line. Unlike `place`, it is alike in repeats
    std::string file;     // the leading site without its line or offset
    std::uint64_t position = 0; // that line or offset
    std::uint64_t calls = 0;    // without failed polls, whose number is chance
    std::uint64_t bytes = 0;
    Spending spent; // the mean over the ranks; the computing is that which leads up to the call
    std::vector<Spending> repeats; // of which that is the mean; empty for a single run
};

// A function of the program, or a region. Times are means over the ranks, outside MPI.
struct FunctionProfile {
    std::string name;
    std::string label;
    std::string module;
    double self_s = 0;
    double total_s = 0;
    double caused_wait_s = 0;
    Repeats self_repeats_s{}; // these two are empty for a single run
    Repeats caused_repeats_s{};
};

// One run, or the mean of its repeats.
struct Profile {
    std::string path;
    RunInfo run;
    bool complete = true;
    bool is_summary = false; // so waiting, its causes and what is hidden are unknown
    double runtime_s = 0;
    double window_s = 0; // the computing during exchanges, as a mean over the ranks
    Spending mean;
    std::vector<Spending> ranks;
    std::vector<SiteProfile> sites; // by file, then by position
    std::vector<SiteProfile> paths; // likewise; empty unless the trace has call paths
    CodeSource code_source = CodeSource::nothing;
    std::vector<FunctionProfile> functions;
    double sample_s = 0; // what one sample adds to a function's time; 0 for regions
    std::vector<std::string> warnings;
    std::vector<Profile> repeats; // without sites and functions; empty for a single run

    // The repeats, or else this run alone.
    std::span<const Profile> runs() const
    {
        return repeats.empty() ? std::span(this, 1) : std::span(repeats);
    }
    Repeats runtimes_s() const;
};

// Whether the waiting of the two can be compared.
inline bool both_know_waiting(const Profile &a, const Profile &b)
{
    return !a.is_summary && !b.is_summary;
}

// A place's function and names, with no figures.
SiteProfile site_at(const Trace &trace, PlaceId place, bool by_path);

// All but the sites and functions, from the figures of the whole run.
Profile totals_of(const Trace &trace, const Summary &summary, const Overlap &overlap);

// Throws Cancelled.
Profile profile_of(const Trace &trace, const Progress &progress = {});

// Throws std::runtime_error if they are no repeats of one run.
Profile mean_of(std::vector<Profile> repeats);

} // namespace tlog

// Starts a probe as an MPI job, and collects what it says.
#pragma once

#include "cli/command.h"

namespace tlog::cli::bench
{

struct Job {
    int ranks = 0;
    int nodes = 0;
    int ranks_per_node = 0; // the most
    int node_cores = 0;     // the fewest
    int rank_cores = 0;     // that each rank has to itself; 0 if some share one
    std::string mpi_library;
};

struct ProbeLine {
    std::string key;
    std::string text;

    double number() const;
};

struct ProbeResult {
    Job job;
    std::vector<ProbeLine> lines;
    std::string obstacle; // why there is no measurement; else empty
};

struct Launch {
    std::string probe; // "overlap" or "network"
    std::vector<std::string> arguments;
    int ranks_per_node = 1;
    std::optional<bool> progress_thread = {}; // unset leaves the environment as it is
    std::string trace_folder = {};            // empty for no trace
    bool sleeps = false;
};

class Launcher
{
public:
    explicit Launcher(const Arguments &arguments);

    // Throws if there is no such probe or launcher.
    ProbeResult run(const Launch &launch) const;

    int nodes() const { return nodes_; }
    // tlog itself was started as a rank of a job. The probe then takes its place, once.
    bool is_in_job() const { return rank_.has_value(); }
    bool is_silent() const { return rank_.value_or(0) != 0; }
    bool fixes_ranks() const; // so that there is no sweeping over their number
    bool has_progress_threads() const { return !is_open_mpi_; } // as far as is known

private:
    std::vector<std::string> command_for(const Launch &launch) const;

    int nodes_;
    std::optional<int> rank_;
    std::string custom_;  // the command of --launcher
    std::string mpiexec_; // otherwise, unless in a job
    bool is_open_mpi_ = false;
};

} // namespace tlog::cli::bench

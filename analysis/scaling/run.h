// What a scaling study needs of one run. It outlives the trace, so two need never be in memory.
// Times are seconds, as means over the ranks and their working threads unless said otherwise.
#pragma once

#include "analysis/compare/profile.h"
#include "analysis/measure/cores.h"

#include <map>

namespace tlog
{

// How one piece of the computing is spread over ranks and threads. Preemption is left out.
struct Load {
    double mean_s = 0;
    // These three count only the thread of each rank that spends longest there.
    double rank_s = 0; // the mean over the ranks
    double most_s = 0;
    double second_most_s = 0;
    RankId busiest = no_rank;
    double caused_s = 0; // the waiting and finishing early that a trace blames on it
    // Of code before a call that only some ranks make: the computing before the calls that the
    // busiest does not make. After a branch on the rank, that may well be the same code.
    double other_branches_s = 0;

    double all_branches_s() const { return rank_s + other_branches_s; }
};

struct CodeName {
    std::string function; // of the program, or of MPI; whole
    std::string label;    // for a reader
    std::string site;     // in the user's own code, if that is known
    std::string path;     // how it is reached; for a function, the costliest way
    std::string caller{}; // of a function, on that way
};

// A function, a region, or the code that leads up to a call.
struct CodeLoad {
    CodeName name;
    Load load;
};

// An MPI call at the end of one path. Times are means over the threads that call MPI.
struct PathCost {
    CodeName name;
    std::string file;    // of its leading site, or else that site's function
    double before_s = 0; // computing or idling on the way to it
    double mpi_s = 0;    // without I/O
    double io_s = 0;
    double wait_s = 0;         // a part of `mpi_s`; 0 in a summary
    double least_s = 0;        // `mpi_s` as if no rank that calls it took longer than the fastest
    double share_of_ranks = 0; // that take this path
    double calls = 0;
    double bytes = 0;
};

// Why ranks wait and threads idle, which a summary cannot tell.
struct Delays {
    double for_computing_s = 0; // waiting for a rank that computes longer
    double for_core_s = 0;      // or that has no core
    double idle_in_mpi_s = 0;
    double all_idle_s = 0;
};

struct ScalingRun {
    std::string path;
    RunInfo info;
    std::uint32_t all_threads = 0; // the working ones of all ranks
    bool complete = true;
    bool has_calls = false; // without them, nothing below `runtime_s` is known
    bool is_summary = false;
    std::vector<std::string> warnings;
    std::optional<CrowdedHost> crowded;
    double runtime_s = 0;

    std::optional<Efficiency> efficiency;
    TimeSplit time;
    double finished_early_s = 0;
    std::optional<CoreUse> core_use;
    std::optional<Delays> delays;
    double idle_beside_mpi_s = 0; // the idling that threads without calls would spend on MPI
    double uneven_s = 0;          // how much longer the busiest rank computes than the mean one
    double uneven_running_s = 0;  // the same, without preemption

    CodeSource code_source = CodeSource::nothing;
    double sample_s = 0; // what one sample stands for; 0 for regions
    double named_s = 0;  // the computing in known functions
    // Either adds up to the computing without preemption. Keys are alike in runs of one program.
    std::map<std::string, CodeLoad> functions;
    std::map<std::string, CodeLoad> stretches;
    std::map<std::string, PathCost> paths;
};

// Throws Cancelled.
ScalingRun measure_for_scaling(const Trace &trace, const Progress &progress = {});

} // namespace tlog

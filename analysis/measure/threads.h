// What a rank's threads do at the same time: overlap by threads, imbalance and idling.
#pragma once

#include "analysis/measure/peaks.h"
#include "analysis/measure/summary.h"

namespace tlog
{

// Seconds, as means over N threads unless said otherwise.
struct ThreadUse {
    double time_s = 0;        // elapsed, without pauses
    double compute_s = 0;     // C
    double transfer_s = 0;    // T: elapsed while any thread is in transfer
    double hidden_s = 0;      // computing during T
    double imbalance_s = 0;   // idling in a team while another of its threads computes
    double serial_s = 0;      // idling outside a team while another thread computes
    double idle_in_mpi_s = 0; // idling while no thread computes and one is in MPI
    double all_idle_s = 0;    // idling while no thread does either
    double absent_s = 0;      // before and after the life of a thread that is no team's worker
    double estimate_s = 0;    // C + T/N, and at least T: the time of a full pipeline
};

struct RankThreads {
    RankId rank = 0;
    ThreadUse use;                  // N is the number of its working threads
    std::optional<double> hidden_s; // unknown without calls, or if threads are missing
};

struct ThreadRow {
    ThreadId thread = 0;
    TimeSplit time;
    std::uint64_t calls = 0; // each folded poll counts
    std::uint64_t messages =
        0; // the sends, receives, collectives and one-sided transfers it started
    std::uint64_t bytes = 0;

    std::optional<double> messages_per_s() const; // of the time that it computed or was in MPI
    std::optional<double> mpi_per_message_s() const;
};

struct ThreadInstance {
    ThreadId thread = none;
    Interval interval;
};

// An outermost parallel region. What nests in it counts as a part of it.
struct ParallelRow {
    FunctionId function = none;
    std::uint64_t count = 0;     // over all ranks
    std::uint64_t visits = 0;    // likewise, with those that began before the selection
    std::uint32_t ranks = 0;     // that ran it
    std::uint32_t threads = 0;   // of its largest team
    ThreadUse use;               // the mean over those ranks; N is the size of each team
    double imbalance_cost_s = 0; // summed over the ranks, in the terms of their own means
    RankId most_uneven = no_rank;
    ThreadInstance worst; // the instance with the most imbalance
    Peaks peaks;
};

struct Threads {
    std::vector<RankThreads> ranks;   // the selected ones, in order
    std::vector<ThreadRow> threads;   // the working threads of those that have several
    std::vector<ParallelRow> regions; // longest first
    ThreadInstance longest_serial;    // the longest stretch in which one thread computes alone
    ThreadInstance longest_in_mpi;    // likewise in MPI
};

// Throws Cancelled.
Threads measure_threads(const Trace &trace, const Selection &selection = {},
                        const Progress &progress = {});

} // namespace tlog

// Where the time went: by rank, function, site and user region, and over time.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/measure/outages.h"

namespace tlog
{

// Seconds in each state.
struct TimeSplit {
    std::array<double, state_count> by_state{};

    double &operator[](State state) { return by_state[static_cast<std::size_t>(state)]; }
    double operator[](State state) const { return by_state[static_cast<std::size_t>(state)]; }
    double mpi() const;   // waiting, transfer, I/O and polling
    double total() const; // all but `outside`
    void add(const TimeSplit &part, double factor);
};

// Times are means over the rank's working threads; counts are sums.
struct RankSummary {
    RankId rank = 0;
    TimeSplit time;
    std::array<double, wait_kind_count> wait_by_kind{}; // seconds, by WaitKind
    double finished_early_s = 0;  // from its MPI_Finalize to the last rank's; no part of `time`
    std::uint64_t calls = 0;      // each folded poll counts
    std::uint64_t bytes_sent = 0; // in messages and collectives
    std::uint64_t bytes_received = 0;
    std::uint64_t one_sided_bytes = 0;
    double one_sided_s = 0; // a part of waiting and transfer
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    std::optional<CoreUse> core_use; // empty if the trace does not tell
};

// Sums over all selected threads. The tracer's own time and pauses are left out.
struct ProfileRow {
    FunctionId function = none;
    PlaceId place = none;    // none in a row for a whole function
    std::uint64_t calls = 0; // each folded poll counts
    std::uint64_t failed_polls = 0;
    std::uint64_t bytes = 0; // of the operations that the calls started
    double time_s = 0;       // for a region, with all that it contains, and recursion counted once
    double wait_s = 0;
    double polling_s = 0; // spinning on failed polls, waiting or not
    Interval longest;     // its longest instance, not clipped
    ThreadId longest_thread = none;
    double longest_s = 0; // that instance's part of `time_s`
};

// The POP metrics, from 0 to 1.
struct Efficiency {
    double parallel = 0;
    double load_balance = 0;
    double communication = 0;
};

struct RegionSummary {
    FunctionId function = none;
    std::optional<Efficiency> efficiency; // T is the longest time that a rank spent in it
    double mean_compute_s = 0;
    double max_compute_s = 0;
    RankId busiest = no_rank;
};

struct TimeBin {
    Interval range;
    TimeSplit time; // the mean over the selected ranks
    std::optional<Efficiency> efficiency;
};

struct Summary {
    Interval range;       // the selection's, within Trace::active
    double runtime_s = 0; // its length; with a region, the longest time that a rank spent in it
    std::optional<Efficiency> efficiency; // unknown without calls, or without computing
    std::vector<RankSummary> ranks;       // the selected ones, in order
    std::vector<ProfileRow> functions;    // calls and user regions, longest time first
    std::vector<ProfileRow> places;       // calls by site, likewise
    std::vector<RegionSummary> regions;   // longest computing first
    std::vector<TimeBin> over_time;       // equal parts of `range`
};

// One parallel pass over the selected calls. Throws Cancelled.
Summary summarize(const Trace &trace, const Selection &selection = {}, std::size_t time_bins = 50,
                  const Progress &progress = {});

// Leaves only the efficiencies of times in which all selected ranks are recorded.
void drop_unknown_efficiencies(const Trace &trace, const Selection &selection, bool lacks_ranks,
                               Summary &summary);

} // namespace tlog

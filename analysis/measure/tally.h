// The sums behind a Summary. Those over ranks are whole nanoseconds in doubles: they do not
// overflow, and do not depend on the order in which workers add them.
#pragma once

#include "analysis/measure/summary.h"

namespace tlog
{

using StateTimes = std::array<Time, state_count>;

// What the POP metrics need of the ranks.
struct Balance {
    double compute = 0; // summed
    Time most_compute = 0;
    RankId busiest = no_rank;
    Time longest = 0; // the most time that a rank spent, outside pauses
    Time least_paused = forever;

    void add(RankId rank, Time rank_compute, Time rank_time, Time rank_paused);
    void merge(const Balance &other);
};

struct RowTally {
    std::uint64_t calls = 0;
    std::uint64_t failed_polls = 0;
    std::uint64_t bytes = 0;
    double time = 0;
    double wait = 0;
    double polling = 0;
    Interval longest;
    ThreadId longest_thread = none;
    Time longest_time = 0;

    void offer_longest(Interval instance, Time counted, ThreadId thread);
    void merge(const RowTally &other);
};

struct SummarySums {
    std::vector<RowTally> places;
    std::vector<RowTally> regions;       // by FunctionId
    std::vector<Balance> region_balance; // likewise
    Balance balance;
    std::vector<Balance> bin_balance;
    std::vector<std::array<double, state_count>> bin_times;
    std::size_t active_ranks = 0;

    void merge(const SummarySums &other);
};

// One worker's share.
class SummaryTally : public SummarySums
{
public:
    SummaryTally(const Trace &trace, const Selection &selection,
                 const std::vector<Interval> &bin_ranges);

    RankSummary add_rank(RankId rank);

private:
    // Running totals of a thread; a region's share is their growth while it is open.
    struct Meter {
        Time time = 0; // as in a ProfileRow
        Time wait = 0;
        Time compute = 0;
        Time elapsed = 0; // as in a Balance
    };
    struct RegionState {
        std::uint32_t open = 0;
        Meter at_open;
        Time compute = 0;         // of the rank
        Time elapsed = 0;         // of the thread
        Time longest_elapsed = 0; // of the rank's threads
        bool is_touched = false;
    };
    class RegionSweep;

    void add_times(ThreadId id, const Windows &windows, RankSummary &summary);
    void add_counts(ThreadId id, const Windows &windows, RankSummary &summary);
    void add_to_bins(Interval part, State state, Time inside, std::size_t &bin);
    void finish_rank(RankSummary &summary);

    const Trace &trace_;
    const Selection &selection_;
    const std::vector<Interval> &bin_ranges_;

    // Of the rank at hand, summed over its threads:
    StateTimes times_{};
    std::array<Time, wait_kind_count> waits_{};
    std::vector<StateTimes> bins_;
    std::vector<RegionState> region_states_;
    std::vector<FunctionId> touched_regions_;
};

} // namespace tlog

// Splits one wait's cost by comparing what the two threads did since they last synchronised.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/measure/causes.h"
#include "analysis/model/segments.h"

namespace tlog
{

struct Comparison {
    ThreadId waiter;
    const Wait &wait;
    double cost_s; // the wait itself, and what later waits passed on to it
    Time since;
    CallId late_call;            // that the late thread entered at the wait's end; may be none
    std::size_t open_waits;      // the late thread's waits from this index on are already settled
    bool finished_early = false; // the wait is none: the waiter was done
};

class CostSplitter
{
public:
    CostSplitter(const Trace &trace, const ExcessObserver &observer);

    // Adds the share of the late thread's own waits to `passed`, by their index.
    // Returns the number of segments that it read.
    std::size_t settle(const Comparison &comparison, std::vector<double> &passed);
    Causes finish();

private:
    // A kind of time at one place in the code, and how much of it the two threads had.
    struct Stretch {
        CauseKind kind;
        PlaceId after;
        PlaceId before;
        Time late = 0;
        Time waiter = 0;
        Interval longest{}; // on the late thread
        Time longest_time = 0;
        std::uint32_t runs = 0; // of the late thread

        Time excess() const { return late - waiter; }
    };
    struct Totals {
        Time computing = 0;
        Time transfer = 0;
        Time waiting = 0;
        Time preempted = 0; // taken off the computing and the transfer
    };

    std::uint32_t stretch_of(CauseKind kind, PlaceId after, PlaceId before);
    Stretch &touch(std::uint32_t id);
    template <class Add>
    void split(ThreadId thread, const Segment &segment, Totals &totals, Add add);
    void pair_counterparts();
    Totals scan_late(const Comparison &comparison);
    Totals scan_waiter(const Comparison &comparison);
    void share_out(const Comparison &comparison, CauseKind kind, double cost_s);
    void charge(const Comparison &comparison, std::uint32_t stretch, Interval instance,
                double cost_s, double peak_share = 1);

    const Trace &trace_;
    const ExcessObserver &observer_;
    std::vector<Segments> segments_;        // by thread; each stays near where it was last used
    std::vector<std::size_t> outage_hints_; // likewise
    std::size_t segments_read_ = 0;
    std::vector<Stretch> stretches_;
    FlatMap<std::uint64_t, std::uint32_t> computing_ids_; // by both places
    std::vector<std::uint32_t> call_ids_;                 // by place, then by the other kinds
    std::vector<std::uint32_t> touched_;
    std::vector<std::pair<std::uint32_t, Time>> late_waits_;
    FlatMap<std::uint64_t, std::uint32_t> cause_ids_; // by rank and stretch
    std::vector<Cause> causes_;
    FlatMap<std::uint64_t, std::uint32_t> counterpart_ids_; // by both places
    std::vector<Counterpart> counterparts_;
};

} // namespace tlog

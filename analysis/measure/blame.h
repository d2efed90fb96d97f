// Splits one wait's cost by comparing what the two threads did since they last synchronised.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/measure/charges.h"
#include "analysis/model/segments.h"

namespace tlog
{

struct Comparison {
    ThreadId waiter;
    const Wait &wait;
    Time since;
    CallId late_call;      // that the late thread entered at the wait's end; may be none
    std::size_t wait_hint; // about how many of the late thread's waits are over by then
    // The late thread's waits take a share if they end by this time, and are among its first so
    // many.
    Time sharing_until;
    std::size_t sharing_waits;
    bool finished_early = false; // not a real wait: the waiter had already finished
};

// Is told a part of what the thread's computing at that time costs. Workers call it at once.
using StretchObserver = std::function<void(ThreadId, Time, double cost_s)>;

// find_causes() of the whole trace, for single stretches of computing. Throws Cancelled.
void charge_stretches(const Trace &trace, const Progress &progress,
                      const StretchObserver &observer);

// One worker's.
class CostSplitter
{
public:
    // Where the last searches in a thread ended, since the next ones end nearby.
    struct Cursor {
        ThreadId thread = none;
        std::optional<Segments> segments;
        std::size_t call = 0;
        std::size_t wait = 0;
        std::size_t outage = 0;
        // Those of the waiter for which `call` and `wait` were searched.
        std::size_t waiter_call = 0;
        std::size_t waiter_wait = 0;
    };
    struct Share {
        std::uint32_t wait; // of the late thread
        double share;       // of the cost
    };

    CostSplitter(const Trace &trace, const ExcessObserver &observer, std::size_t worker);

    // Valid until the next call.
    Cursor &cursor(ThreadId thread);
    const std::vector<Share> &shares(const Comparison &comparison);
    // Charges all of a wait's cost but those shares.
    void settle(const Comparison &comparison, double cost_s);
    Charges take(); // all since the last time

    const StretchObserver *stretch_observer = nullptr;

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
        // How far its longest run stands above the others.
        Time peak() const
        {
            return longest_time - (late - longest_time) / std::max<Time>(runs - 1, 1);
        }
    };
    struct Totals {
        Time computing = 0;
        Time transfer = 0;
        Time waiting = 0;
        Time preempted = 0; // taken off the computing and the transfer
    };
    // What the late thread had beyond the waiter.
    struct Lateness : Totals {
        Time explained = 0;
        Time whole = 0;

        Lateness(const Comparison &comparison, const Totals &late, const Totals &waiter);
    };

    struct KnownStretch {
        PlaceId after = none;
        std::uint32_t id = none;
    };

    std::uint32_t stretch_of(CauseKind kind, PlaceId after, PlaceId before);
    std::uint32_t find_or_add_stretch(CauseKind kind, PlaceId after, PlaceId before);
    Stretch &touch(std::uint32_t id);
    template <bool by_stretch, class Add>
    Totals scan(const Comparison &comparison, bool is_late, Add add);
    void pair_counterparts(const Comparison &comparison);
    void tell_stretches(const Comparison &comparison, double computing_s, double preempted_s);
    void share_out(const Comparison &comparison, CauseKind kind, double cost_s);
    void charge(const Comparison &comparison, std::uint32_t stretch, Interval instance,
                double cost_s, double peak_share = 1);

    const Trace &trace_;
    const ExcessObserver &observer_;
    std::size_t worker_;
    std::vector<Cursor> cursors_; // a cache, by thread
    std::vector<Stretch> stretches_;
    FlatMap<std::uint64_t, std::uint32_t> computing_ids_; // by both places
    std::vector<KnownStretch> last_ids_;                  // by `before`, then by kind
    std::vector<std::uint32_t> touched_;
    std::vector<Share> shares_;
    Charges charges_;                                       // in no order
    FlatMap<std::uint64_t, std::uint32_t> cause_ids_;       // by rank and stretch
    FlatMap<std::uint64_t, std::uint32_t> counterpart_ids_; // by both places
};

} // namespace tlog

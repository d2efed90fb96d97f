// Goes through the waits from the last to the first, so that each one has been passed the cost of
// all that it caused before its own causes are sought.
#include "analysis/measure/causes.h"

#include "analysis/measure/blame.h"
#include "analysis/model/search.h"

#include <queue>

namespace tlog
{
namespace
{

// Ranks that seldom meet would make the comparisons quadratic, so each one draws on a credit of
// segments that grows with the trace.
constexpr std::int64_t credit_for_a_wait = 64;
constexpr std::int64_t credit_for_a_call = 4;
constexpr std::int64_t initial_credit = 10'000'000;
constexpr std::int64_t least_reach = 16;

class CauseFinder
{
public:
    CauseFinder(const Trace &trace, const Selection &selection, const ExcessObserver &observer)
        : trace_(trace), selection_(selection), observer_(observer), splitter_(trace, observer),
          lanes_(trace.threads.size())
    {
        for (ThreadId id = 0; id < lanes_.size(); ++id) {
            lanes_[id].costs = own_costs(id, selection);
            lanes_[id].open = lanes_[id].costs.size();
            total_ += lanes_[id].open;
            credit_ += credit_for_a_call * trace.threads[id].calls.size();
            schedule(id);
        }
    }

    Causes run(const Progress &progress)
    {
        constexpr std::size_t stride = 1 << 16;
        std::size_t reported = 0;
        Causes finishing = explain_finishing_early();
        while (!latest_.empty()) {
            settle_ties();
            if (progress && settled_ >= reported) {
                reported = settled_ + stride;
                if (!progress("Finding causes",
                              static_cast<double>(settled_) / static_cast<double>(total_)))
                    throw Cancelled();
            }
        }
        Causes causes = splitter_.finish();
        causes.shortened_comparisons = shortened_;
        std::ranges::copy_if(finishing.causes, std::back_inserter(causes.of_finishing_early),
                             [](const Cause &cause) { return cause.kind == CauseKind::computing; });
        std::ranges::copy(finishing.counterparts, std::back_inserter(causes.counterparts));
        return causes;
    }

private:
    struct Lane {
        std::vector<double> costs; // by wait, up to the last selected one
        std::size_t open = 0;      // the waits before this are not settled yet
        std::size_t wait_hint = 0;
        std::size_t call_hint = 0;
        std::uint32_t dependants = 0; // within a tie
        bool in_tie = false;
    };

    std::vector<double> own_costs(ThreadId id, const Selection &selection) const
    {
        const Thread &thread = trace_.threads[id];
        const Rank &rank = trace_.ranks[thread.rank];
        const Windows windows(trace_, selection, id);
        const std::size_t count = partition_point_near(
            thread.waits, 0, [&](const Wait &wait) { return wait.begin < selection.range.end; });
        const double seconds_per_ns = 1e-9 / rank.working_threads;
        std::vector<double> costs(count);
        auto interlude = thread.interludes.begin();
        for (std::size_t index = 0; index < count; ++index) {
            const Interval wait{std::max(thread.waits[index].begin, rank.active.begin),
                                std::min(thread.waits[index].end, rank.active.end)};
            Time length = windows.overlap(wait);
            while (interlude != thread.interludes.end() && interlude->end <= wait.begin)
                ++interlude;
            for (auto inner = interlude;
                 inner != thread.interludes.end() && inner->begin < wait.end; ++inner)
                length -= windows.overlap(
                    {std::max(inner->begin, wait.begin), std::min(inner->end, wait.end)});
            costs[index] = static_cast<double>(length) * seconds_per_ns;
        }
        return costs;
    }

    const Wait &last_open(ThreadId id) const
    {
        return trace_.threads[id].waits[lanes_[id].open - 1];
    }

    void schedule(ThreadId id)
    {
        if (lanes_[id].open > 0)
            latest_.emplace(last_open(id).end, id);
    }

    // The search jumps from thread to thread and runs backwards, which no processor foresees.
    void prefetch_before(ThreadId id, CallId call) const
    {
        const Thread &thread = trace_.threads[id];
        const Lane &lane = lanes_[id];
        const auto fetch = [](const auto &items, std::size_t index) {
            constexpr std::size_t distance = 128 / sizeof items[0];
            __builtin_prefetch(items.data() + (index - std::min(index, distance)));
        };
        fetch(thread.calls.enter, call);
        fetch(thread.calls.leave, call);
        fetch(thread.calls.place, call);
        fetch(thread.calls.flags, call);
        fetch(thread.waits, lane.open);
        fetch(lane.costs, lane.open);
    }

    // Of waits that end at one instant, one may have caused another, which must then go first.
    void settle_ties()
    {
        const Time end = latest_.top().first;
        tie_.clear();
        for (; !latest_.empty() && latest_.top().first == end; latest_.pop()) {
            tie_.push_back(latest_.top().second);
            lanes_[tie_.back()].in_tie = true;
            lanes_[tie_.back()].dependants = 0;
        }
        for (const ThreadId id : tie_)
            ++lanes_[last_open(id).cause].dependants;
        for (ThreadId id : tie_) {
            while (lanes_[id].in_tie && lanes_[id].dependants == 0) {
                const ThreadId cause = last_open(id).cause;
                close_last(id);
                settle(id);
                --lanes_[cause].dependants;
                id = cause;
            }
        }
        for (const ThreadId id : tie_)
            if (lanes_[id].in_tie)
                settle_cycle(id);
    }

    // A cycle has no first cause: its members share its cost, and pass none of it around.
    void settle_cycle(ThreadId id)
    {
        std::vector<ThreadId> cycle;
        double cost_s = 0;
        while (lanes_[id].in_tie) {
            cycle.push_back(id);
            id = last_open(id).cause;
            close_last(cycle.back());
            cost_s += closed_cost(cycle.back());
        }
        for (const ThreadId member : cycle) {
            closed_cost(member) = cost_s / static_cast<double>(cycle.size());
            settle(member);
        }
    }

    void close_last(ThreadId id)
    {
        --lanes_[id].open;
        lanes_[id].in_tie = false;
        ++settled_;
        schedule(id);
    }

    double &closed_cost(ThreadId id) { return lanes_[id].costs[lanes_[id].open]; }

    void settle(ThreadId id)
    {
        const Wait &wait = trace_.threads[id].waits[lanes_[id].open];
        prefetch_before(id, wait.call);
        if (closed_cost(id) > 0)
            compare(splitter_, id, wait, closed_cost(id), false);
    }

    // As though each rank had waited in MPI_Finalize for the last one.
    Causes explain_finishing_early()
    {
        CostSplitter splitter(trace_, observer_);
        const auto last = std::ranges::max_element(
            trace_.ranks, {}, [](const Rank &rank) { return rank.active.end; });
        for (RankId rank = 0; rank < std::ssize(trace_.ranks); ++rank) {
            const Time early = finished_early(trace_, selection_, rank).length();
            const ThreadId id = trace_.ranks[rank].first_thread;
            const Time end = trace_.ranks[rank].active.end;
            const CallId call = trace_.threads[id].calls.last_entered_by(end);
            if (early > 0 && call != none)
                compare(splitter, id,
                        {end, last->active.end, call, last->first_thread, WaitKind::all_members},
                        seconds(early), true);
        }
        return splitter.finish();
    }

    void compare(CostSplitter &splitter, ThreadId id, const Wait &wait, double cost_s,
                 bool finished_early)
    {
        Lane &late = lanes_[wait.cause];
        const Calls &late_calls = trace_.threads[wait.cause].calls;
        late.call_hint = partition_point_near(late_calls.enter, late.call_hint,
                                              [&](Time enter) { return enter <= wait.end; });
        credit_ += credit_for_a_wait;
        const auto reach = static_cast<std::size_t>(std::max(least_reach, credit_ / 32));
        bool is_cut = false;
        Time since = wait.kind == WaitKind::no_progress
                         ? wait.begin
                         : last_synchronisation(id, wait, reach, is_cut);
        const auto limit = [&](const Calls &calls, std::size_t call) {
            if (call > reach && calls.enter[call - reach] > since) {
                since = calls.enter[call - reach];
                is_cut = true;
            }
        };
        limit(late_calls, late.call_hint);
        limit(trace_.threads[id].calls, wait.call);
        shortened_ += is_cut && !finished_early ? 1 : 0;
        credit_ -= static_cast<std::int64_t>(
            splitter.settle({id, wait, cost_s, since, static_cast<CallId>(late.call_hint - 1),
                             finished_early ? 0 : late.open, finished_early},
                            late.costs));
    }

    // Two threads are in step when one has waited for the other, or both for the same arrival.
    Time last_synchronisation(ThreadId id, const Wait &wait, std::size_t reach, bool &is_cut)
    {
        const Column<Wait> &ours = trace_.threads[id].waits;
        const Column<Wait> &theirs = trace_.threads[wait.cause].waits;
        std::size_t &hint = lanes_[wait.cause].wait_hint;
        hint = partition_point_near(theirs, hint,
                                    [&](const Wait &other) { return other.end <= wait.begin; });
        for (std::size_t own = lanes_[id].open, other = hint; own > 0 || other > 0; --credit_) {
            const Time own_end = own > 0 ? ours[own - 1].end : dawn;
            const Time other_end = other > 0 ? theirs[other - 1].end : dawn;
            const Time end = std::max(own_end, other_end);
            if ((own_end == end && ours[own - 1].cause == wait.cause) ||
                (other_end == end && theirs[other - 1].cause == id) ||
                (own_end == other_end && ours[own - 1].cause == theirs[other - 1].cause))
                return end;
            if (reach-- == 0) {
                is_cut = true;
                return end;
            }
            --(own_end == end ? own : other);
        }
        const auto start = [&](ThreadId thread) {
            return trace_.ranks[trace_.threads[thread].rank].active.begin;
        };
        return std::min({start(id), start(wait.cause), wait.begin});
    }

    const Trace &trace_;
    const Selection &selection_;
    const ExcessObserver &observer_;
    CostSplitter splitter_;
    std::vector<Lane> lanes_;
    std::priority_queue<std::pair<Time, ThreadId>> latest_; // each thread's last open wait
    std::vector<ThreadId> tie_;
    std::int64_t credit_ = initial_credit;
    std::size_t total_ = 0;
    std::size_t settled_ = 0;
    std::uint64_t shortened_ = 0;
};

} // namespace

Causes find_causes(const Trace &trace, const Selection &selection, const Progress &progress,
                   const ExcessObserver &observer)
{
    return CauseFinder(trace, selection, observer).run(progress);
}

} // namespace tlog

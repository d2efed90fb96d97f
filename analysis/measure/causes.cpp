// A wait costs its own length, and a share of each later wait that it made its thread late for.
// Those shares do not depend on any cost, so the search has three steps:
//  1. Each wait's owner finds its shares.
//  2. The costs flow backwards along them.
//  3. Each wait's owner charges what stays to the late thread's code.
#include "analysis/measure/causes.h"

#include "analysis/measure/blame.h"
#include "analysis/measure/cost_flow.h"
#include "analysis/measure/period.h"
#include "analysis/model/prefetch.h"
#include "analysis/model/search.h"

#include <deque>
#include <mutex>
#include <tuple>

namespace tlog
{
namespace
{

// A thread's waits lead to many other threads. All threads go through one slice of the run before
// the next, so that what they read of each other stays in memory.
constexpr std::size_t calls_in_a_slice = 1 << 17;

// The late thread changes from wait to wait, which the hardware cannot predict. So the data of a
// wait's threads is prefetched this many waits ahead.
constexpr std::size_t prefetch_distance = 4;

using NodeId = CostFlow::NodeId;

[[gnu::always_inline]] inline void prefetch_calls(const Calls &calls, CallId last)
{
    prefetch_up_to(calls.enter, last);
    prefetch_up_to(calls.leave, last);
    prefetch_up_to(calls.place, last);
    prefetch_up_to(calls.flags, last);
}

// The selected part of a thread's waits, as a mean over its rank's threads.
class alignas(64) OwnCosts
{
public:
    OwnCosts(const Trace &trace, const Selection &selection, ThreadId id)
        : thread_(trace.threads[id]), rank_(trace.ranks[thread_.rank]),
          windows_(trace, selection, id)
    {
    }

    double of(const Wait &whole)
    {
        const Interval wait{std::max(whole.begin, rank_.active.begin),
                            std::min(whole.end, rank_.active.end)};
        Time length = windows_.overlap(wait);
        const auto &interludes = thread_.interludes;
        hint_ = partition_point_near(interludes, hint_,
                                     [&](const Interlude &one) { return one.end <= wait.begin; });
        for (std::size_t at = hint_; at < interludes.size() && interludes[at].begin < wait.end;
             ++at)
            length -= windows_.overlap({std::max(interludes[at].begin, wait.begin),
                                        std::min(interludes[at].end, wait.end)});
        return static_cast<double>(length) * (1e-9 / rank_.working_threads);
    }

private:
    const Thread &thread_;
    const Rank &rank_;
    Windows windows_;
    std::size_t hint_ = 0;
};

class CauseFinder
{
public:
    CauseFinder(const Trace &trace, const Selection &selection, const Progress &progress,
                const ExcessObserver &observer, const StretchObserver *stretch_observer = nullptr)
        : trace_(trace), selection_(selection), progress_(progress), own_(own_threads(trace)),
          first_nodes_(number_waits()), flow_(trace, first_nodes_by_process()),
          periods_(own_.size()), own_costs_(own_.size())
    {
        std::size_t most_calls = 0, all_calls = 0;
        for (const Thread &thread : trace.threads) {
            most_calls = std::max<std::size_t>(most_calls, thread.calls.size());
            all_calls += thread.calls.size();
        }
        if (trace.span.length() > 0)
            slices_ = split_evenly(trace.span, most_calls / calls_in_a_slice + 1);
        slices_.resize(std::max<std::size_t>(slices_.size(), 1));
        slices_.front().begin = distant_past;
        slices_.back().end = forever;
        std::ranges::reverse(slices_);

        // A thread's credit covers reading its own calls and those of others.
        const auto shared =
            static_cast<std::int64_t>((credit_of_all_threads + credit_for_a_call / 2 * all_calls) /
                                      std::max<std::size_t>(trace.threads.size(), 1));
        for (ThreadId id = own_.begin; id < own_.end; ++id)
            credits_.push_back(shared + credit_for_a_call / 2 * trace.threads[id].calls.size());
        for (std::size_t worker = 0; worker < worker_count(); ++worker)
            workers_.emplace_back(trace, observer, worker).splitter.stretch_observer =
                stretch_observer;
    }

    Causes run()
    {
        Causes finishing = explain_finishing_early().sorted(trace_);
        for_own_threads(trace_, [&](ThreadId id, std::size_t) {
            periods_[id - own_.begin].resize(count_of(id));
            own_costs_[id - own_.begin] = std::make_unique<OwnCosts>(trace_, selection_, id);
        });
        for (const Interval slice : slices_)
            for_own_ranks(trace_, [&](RankId rank, std::size_t worker) {
                for_each_wait(rank, slice, [&](WaitRef ref) { find_shares(ref, worker); });
            });
        flow_.run(all_cycles());

        Charges charges;
        for (const Interval slice : slices_)
            charges.merge(sum_ranks(
                trace_,
                [&](RankId rank, std::size_t worker) {
                    for_each_wait(rank, slice, [&](WaitRef ref) { charge(ref, workers_[worker]); });
                    return workers_[worker].splitter.take();
                },
                std::mem_fn(&Charges::merge)));
        Causes causes = std::move(charges).sorted(trace_);
        for (const Worker &worker : workers_)
            causes.shortened_comparisons += worker.shortened;
        causes.shortened_comparisons = all_sum(trace_, causes.shortened_comparisons);
        std::ranges::copy_if(finishing.causes, std::back_inserter(causes.of_finishing_early),
                             [](const Cause &cause) { return cause.kind == CauseKind::computing; });
        std::ranges::copy(finishing.counterparts, std::back_inserter(causes.counterparts));
        return causes;
    }

private:
    struct alignas(64) Worker {
        Worker(const Trace &trace, const ExcessObserver &observer, std::size_t index)
            : splitter(trace, observer, index)
        {
        }

        CostSplitter splitter;
        FlatMap<NodeId, bool> in_cycle; // of the waits that end together with their cause's
        std::vector<CostFlow::Cycle> cycles;
        std::uint64_t shortened = 0;
    };

    // By thread, and one more. Waits after the selection have no cost.
    std::vector<NodeId> number_waits() const
    {
        std::vector<NodeId> counts;
        for (ThreadId id = own_.begin; id < own_.end; ++id)
            counts.push_back(
                partition_point_near(trace_.threads[id].waits, SIZE_MAX, [&](const Wait &wait) {
                    return wait.begin < selection_.range.end;
                }));
        std::vector<NodeId> first = {0};
        for (const NodeId count : all_gather(trace_, std::move(counts)))
            first.push_back(first.back() + count);
        return first;
    }

    std::vector<NodeId> first_nodes_by_process() const
    {
        std::vector<NodeId> first = {0};
        for (std::size_t process = 0; process < trace_.processes->count(); ++process)
            first.push_back(
                first_nodes_[threads_of(trace_, ranks_of_process(trace_, process)).end]);
        return first;
    }

    std::size_t count_of(ThreadId id) const { return first_nodes_[id + 1] - first_nodes_[id]; }
    NodeId node_of(WaitRef ref) const { return first_nodes_[ref.thread] + ref.index; }
    const Wait &wait_at(WaitRef ref) const { return trace_.threads[ref.thread].waits[ref.index]; }
    Period &period_of(WaitRef ref) { return periods_[ref.thread - own_.begin][ref.index]; }

    // How many of a thread's waits end before a time.
    std::size_t ended_before(ThreadId id, Time time, std::size_t hint = 0) const
    {
        return std::min(count_of(id),
                        partition_point_near(trace_.threads[id].waits, hint,
                                             [&](const Wait &wait) { return wait.end < time; }));
    }

    // From the last to the first.
    template <class Visit>
    void for_each_wait(RankId rank, Interval slice, Visit visit)
    {
        const IdRange<ThreadId> threads = threads_of(trace_, rank);
        std::size_t visited = 0;
        for (ThreadId id = threads.begin; id < threads.end; ++id) {
            const std::size_t first = ended_before(id, slice.begin);
            for (std::size_t index = ended_before(id, slice.end); index-- > first; ++visited)
                visit(WaitRef{id, index});
        }
        if (!progress_ || visited == 0)
            return;
        const std::lock_guard lock(mutex_);
        visits_ += static_cast<double>(visited);
        const auto waits = static_cast<double>(first_nodes_[own_.end] - first_nodes_[own_.begin]);
        if (!progress_("Finding causes", visits_ / 2 / waits))
            throw Cancelled();
    }

    // The wait of its cause that ends at the same instant, if there is one.
    std::optional<WaitRef> tied_cause(const Wait &wait, std::size_t hint = 0) const
    {
        const WaitRef next{wait.cause, ended_before(wait.cause, wait.end, hint)};
        return next.index < count_of(next.thread) && wait_at(next).end == wait.end
                   ? std::optional(next)
                   : std::nullopt;
    }

    // As in a deadlock. A cycle has no first cause, so its members share its cost.
    bool is_in_cycle(WaitRef start, Worker &worker) const
    {
        std::vector<WaitRef> path;
        std::optional<WaitRef> next = start;
        for (; next && !worker.in_cycle.find(node_of(*next)); next = tied_cause(wait_at(*next))) {
            worker.in_cycle.at(node_of(*next)) = false;
            path.push_back(*next);
        }
        CostFlow::Cycle cycle;
        std::vector<WaitRef> members;
        for (const WaitRef ref : path)
            if (!members.empty() || (next && node_of(ref) == node_of(*next)))
                members.push_back(ref);
        std::ranges::sort(members, {}, &WaitRef::thread);
        const bool is_ours = !members.empty() && own_.contains(members.front().thread);
        for (const WaitRef ref : members) {
            worker.in_cycle.at(node_of(ref)) = true;
            cycle.members.push_back(node_of(ref));
            cycle.cost += is_ours ? OwnCosts(trace_, selection_, ref.thread).of(wait_at(ref)) : 0;
        }
        if (is_ours)
            worker.cycles.push_back(std::move(cycle));
        return worker.in_cycle.get(node_of(start), false);
    }

    std::vector<CostFlow::Cycle> all_cycles()
    {
        std::map<NodeId, CostFlow::Cycle> distinct;
        for (Worker &worker : workers_)
            for (const CostFlow::Cycle &cycle : worker.cycles)
                distinct.emplace(cycle.members.front(), cycle);
        std::vector<CostFlow::Cycle> cycles;
        cycles.reserve(distinct.size());
        for (auto &[first, cycle] : distinct)
            cycles.push_back(std::move(cycle));
        return all_gather(trace_, std::move(cycles));
    }

    Comparison comparison_of(WaitRef ref, const Period &period) const
    {
        const Wait &wait = wait_at(ref);
        return {ref.thread,          wait,
                period.since,        period.late_call,
                period.wait_hint,    period.in_cycle ? wait.end - 1 : wait.end,
                count_of(wait.cause)};
    }

    void find_shares(WaitRef ref, std::size_t index)
    {
        Worker &worker = workers_[index];
        const Wait &wait = wait_at(ref);
        if (ref.index >= prefetch_distance) {
            const WaitRef soon{ref.thread, ref.index - prefetch_distance};
            const ThreadId cause = wait_at(soon).cause;
            const auto [call, late_wait] =
                guess_position(worker.splitter.cursor(cause), soon, wait_at(soon));
            prefetch_up_to(trace_.threads[ref.thread].calls.enter, wait_at(soon).call);
            prefetch_up_to(trace_.threads[cause].calls.enter, call);
            prefetch_up_to(trace_.threads[cause].waits, late_wait);
            prefetch_up_to(trace_.threads[ref.thread].waits, soon.index - 4 * prefetch_distance);
        }
        Period &period = period_of(ref) =
            find_period(trace_, ref, wait, worker.splitter, credits_[ref.thread - own_.begin]);
        std::size_t &hint = worker.splitter.cursor(wait.cause).wait;
        hint = ended_before(wait.cause, wait.end + 1, hint);
        period.wait_hint = hint;
        const Time latest = hint > 0 ? wait_at({wait.cause, hint - 1}).end : distant_past;
        period.in_cycle = latest == wait.end && is_in_cycle(ref, worker);
        if (latest <= period.since)
            return;
        const auto &shares = worker.splitter.shares(comparison_of(ref, period));
        if (!shares.empty())
            flow_.add_source(node_of(ref), own_cost(ref), index);
        for (const auto &[late_wait, share] : shares)
            flow_.add_edge(node_of({wait.cause, late_wait}), share, index);
    }

    // That of a cycle is passed to its members.
    double own_cost(WaitRef ref)
    {
        return period_of(ref).in_cycle ? 0 : own_costs_[ref.thread - own_.begin]->of(wait_at(ref));
    }

    void charge(WaitRef ref, Worker &worker)
    {
        if (ref.index >= prefetch_distance) {
            const WaitRef soon{ref.thread, ref.index - prefetch_distance};
            const Thread &late = trace_.threads[wait_at(soon).cause];
            const Period &period = period_of(soon);
            prefetch_calls(trace_.threads[ref.thread].calls, wait_at(soon).call);
            prefetch_calls(late.calls, period.late_call);
            prefetch_up_to(late.waits, period.wait_hint);
            prefetch_up_to(trace_.threads[ref.thread].waits, soon.index - 4 * prefetch_distance);
        }
        const double cost_s = own_cost(ref) + flow_.passed_to(node_of(ref));
        if (cost_s <= 0)
            return;
        worker.shortened += period_of(ref).is_cut ? 1 : 0;
        worker.splitter.settle(comparison_of(ref, period_of(ref)), cost_s);
    }

    // As though each rank had waited in MPI_Finalize for the last one.
    Charges explain_finishing_early()
    {
        const auto last = std::ranges::max_element(
            trace_.ranks, {}, [](const Rank &rank) { return rank.active.end; });
        const auto part_of = [&](RankId rank, std::size_t worker) {
            CostSplitter &splitter = workers_[worker].splitter;
            const Time early = finished_early(trace_, selection_, rank).length();
            const ThreadId id = trace_.ranks[rank].first_thread;
            const Time end = trace_.ranks[rank].active.end;
            const CallId call = trace_.threads[id].calls.last_entered_by(end);
            if (early > 0 && call != none) {
                const Wait wait{end, last->active.end, call, last->first_thread,
                                WaitKind::all_members};
                const Period period = find_period(trace_, {id, count_of(id)}, wait, splitter,
                                                  credits_[id - own_.begin]);
                splitter.settle(
                    {id, wait, period.since, period.late_call, 0, distant_past, 0, true},
                    seconds(early));
            }
            return splitter.take();
        };
        return sum_ranks(trace_, part_of, std::mem_fn(&Charges::merge));
    }

    const Trace &trace_;
    const Selection &selection_;
    const Progress &progress_;
    IdRange<ThreadId> own_;
    std::vector<NodeId> first_nodes_;
    CostFlow flow_;
    std::vector<Column<Period>> periods_;              // by own thread, then by wait
    std::vector<std::unique_ptr<OwnCosts>> own_costs_; // by own thread
    std::vector<std::int64_t> credits_;                // by own thread
    std::vector<Interval> slices_;                     // the last one first
    std::deque<Worker> workers_;
    std::mutex mutex_;
    double visits_ = 0;
};

} // namespace

Causes find_causes(const Trace &trace, const Selection &selection, const Progress &progress,
                   const ExcessObserver &observer)
{
    return CauseFinder(trace, selection, progress, observer).run();
}

void charge_stretches(const Trace &trace, const Progress &progress, const StretchObserver &observer)
{
    CauseFinder(trace, {}, progress, {}, &observer).run();
}

} // namespace tlog

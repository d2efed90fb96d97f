#include "analysis/overlap/call_times.h"

#include "analysis/model/lookup.h"
#include "analysis/model/outages.h"
#include "analysis/model/search.h"

#include <algorithm>

namespace tlog
{

namespace
{

constexpr int longest_walk = 256;

// Visits the parts of waits or interludes that lie in an interval.
template <typename Item, typename Visit>
void each_within(const Column<Item> &items, std::size_t &hint, Interval within, Visit visit)
{
    hint = partition_point_near(items, hint,
                                [&](const Item &item) { return item.end <= within.begin; });
    for (std::size_t i = hint; i < items.size() && items[i].begin < within.end; ++i)
        visit(clip({items[i].begin, items[i].end}, within));
}

} // namespace

double mpi_share(const Thread &thread, const Polls &polls)
{
    const Time length = thread.calls.leave[polls.call] - thread.calls.enter[polls.call];
    if ((thread.calls.flags[polls.call] & call_between_work) == 0)
        return 1;
    return static_cast<double>(polls.inside) / static_cast<double>(length);
}

Time time_in_calls(const Thread &thread, CallId from, Interval interval)
{
    const Calls &calls = thread.calls;
    std::size_t call =
        partition_point_near(calls.enter, from, [&](Time enter) { return enter < interval.end; });
    Time sum = 0;
    for (int walked = 0; call-- > 0 && calls.leave[call] > interval.begin; ++walked) {
        if (walked == longest_walk)
            return sum + clip({distant_past, calls.leave[call]}, interval).length();
        sum += clip({calls.enter[call], calls.leave[call]}, interval).length();
    }
    return sum;
}

CallTimes::CallTimes(const Trace &trace, ThreadId thread)
    : trace_(trace), id_(thread), thread_(trace.threads[thread]), rank_(trace.ranks[thread_.rank])
{
    for (std::uint32_t i = 0; i < thread_.polls.size(); ++i)
        if (thread_.polls[i].operation != none)
            polls_by_operation_.push_back(i);
    std::ranges::sort(polls_by_operation_, {}, [&](std::uint32_t index) {
        return std::pair(thread_.polls[index].operation, index);
    });
}

// A call's time within an interval, less waiting, interludes and preemption.
[[gnu::always_inline]] inline Time CallTimes::transfer(CallRef call, Interval within)
{
    const Thread &thread = trace_.threads[call.thread];
    within = clip({thread.calls.enter[call.call], thread.calls.leave[call.call]}, within);
    if (within.length() == 0)
        return 0;
    const auto net = [&](Interval interval) {
        Time length = interval.length() - lost_in(thread, interval, outage_hint_).all_preempted();
        each_within(thread.interludes, interlude_hint_, interval,
                    [&](Interval part) { length -= part.length(); });
        return length;
    };
    Time time = net(within);
    each_within(thread.waits, wait_hint_, within, [&](Interval part) { time -= net(part); });
    return time;
}

// Those among the ending calls are left out: they count as such.
Time CallTimes::failed_tests(const Operation &operation, Interval within)
{
    const auto id = static_cast<OperationId>(&operation - rank_.operations.data());
    polls_hint_ = partition_point_near(polls_by_operation_, polls_hint_, [&](std::uint32_t i) {
        return thread_.polls[i].operation < id;
    });
    Time sum = 0;
    for (std::size_t i = polls_hint_; i < polls_by_operation_.size(); ++i) {
        const Polls &polls = thread_.polls[polls_by_operation_[i]];
        if (polls.operation != id)
            break;
        sum += static_cast<Time>(static_cast<double>(transfer({id_, polls.call}, within)) *
                                 mpi_share(thread_, polls));
    }
    return sum;
}

OwnTime CallTimes::of(const Group &group, const Span &span)
{
    const Interval all = span.all_ready;
    own_.clear();
    for (const Operation *operation : group.operations)
        own_.push_back(start_of(rank_, *operation));
    for (CallId call = group.first_ending_call; call <= group.last_ending_call; ++call)
        own_.push_back({id_, call});
    std::sort(own_.begin(), own_.end(), [](CallRef a, CallRef b) {
        return a.thread != b.thread ? a.thread < b.thread : a.call < b.call;
    });
    own_.erase(std::unique(own_.begin(), own_.end()), own_.end());

    OwnTime time;
    const Interval early{span.first_ready, all.begin};
    if (early.length() > 0)
        time.early = time_in_calls(thread_, group.first_ending_call, early);
    for (const CallRef call : own_) {
        if (call.thread != id_) { // its time is not among this thread's in the span
            time.before_span += transfer(call, {distant_past, all.end});
            continue;
        }
        const Time while_early = transfer(call, early);
        time.before_span += transfer(call, {distant_past, early.begin}) + while_early;
        time.in_span += transfer(call, all);
        time.early -= while_early;
    }
    if (!polls_by_operation_.empty()) {
        const Interval polled{all.begin, thread_.calls.enter[group.first_ending_call]};
        for (const Operation *operation : group.operations)
            time.in_span += failed_tests(*operation, polled);
    }
    return time;
}

bool CallTimes::is_back_to_back(const Group &group, const Span &span, Time cost) const
{
    const Calls &calls = thread_.calls;
    Time outside = 0;
    CallId call = group.first_ending_call;
    for (int walked = 0; calls.enter[call] > span.own_arrival; ++walked, --call) {
        if (call == 0 || walked == longest_walk)
            return false;
        const Time gap = calls.enter[call] - std::max(calls.leave[call - 1], span.own_arrival);
        const bool spins = (calls.flags[call - 1] & call_failed_poll) != 0 && gap < spin_gap;
        outside += spins ? 0 : gap;
        if (outside > least_window(cost))
            return false;
    }
    return true;
}

} // namespace tlog

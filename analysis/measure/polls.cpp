#include "analysis/measure/polls.h"

#include "analysis/model/call_costs.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <span>

namespace tlog
{
namespace
{

// The mean gap of a loop that does nothing but poll, with room for a slow processor.
constexpr Time empty_loop = 200;
constexpr Time empty_script_loop = 1'500;
// Time without a core is placed only roughly, so short gaps are judged together.
constexpr Time judged_together = 10'000'000;
// No sleep is shorter: Linux adds this much to every timer.
constexpr Time shortest_sleep = 50'000;

Time empty_loop_at(const Trace &trace, PlaceId place)
{
    const SiteId site = trace.places[place].site;
    return site != none && trace.sites[site].path.ends_with(".py") ? empty_script_loop : empty_loop;
}

bool is_poll(const Trace &trace, const Calls &calls, CallId call)
{
    if (call >= calls.size())
        return false;
    const Role role = function_of(trace, calls.place[call]).role;
    return role == Role::test || role == Role::polling_probe;
}

Interval gap_after(const Calls &calls, CallId call)
{
    return {calls.leave[call], calls.enter[call + 1]};
}

void mark_work(const Trace &trace, Thread &thread)
{
    Calls &calls = thread.calls;
    for (const Polls &polls : thread.polls) {
        const Time gaps = calls.leave[polls.call] - calls.enter[polls.call] - polls.inside;
        if (polls.count > 1 && gaps / static_cast<Time>(polls.count - 1) >
                                   empty_loop_at(trace, calls.place[polls.call]))
            calls.flags[polls.call] |= call_between_work;
    }
}

// The gap after the poll becomes time in MPI.
void absorb_gap(Thread &thread, CallId call)
{
    const Interval gap = gap_after(thread.calls, call);
    thread.calls.leave[call] = gap.end;
    for (auto outage = std::ranges::lower_bound(thread.outages, gap.begin, {}, &Outage::begin);
         outage != thread.outages.end() && outage->end <= gap.end; ++outage) {
        outage->in_mpi = true;
        outage->blocked = 0;
    }
}

// Of failed polls that follow each other, and that have another poll after them.
void absorb_gaps_without_core(Thread &thread, std::span<const Polls> streak)
{
    Time gaps = 0, blocked = 0, preempted = 0;
    for (const Polls &polls : streak) {
        const Interval gap = gap_after(thread.calls, polls.call);
        const Lost lost = lost_in(thread, gap);
        gaps += gap.length();
        blocked += lost.blocked;
        preempted += lost.preempted;
    }
    const bool sleeps = blocked > 0 && 3 * blocked >= 2 * (gaps - preempted);
    for (const Polls &polls : streak) {
        const Interval gap = gap_after(thread.calls, polls.call);
        if (sleeps && gap.length() >= shortest_sleep / 2)
            thread.calls.flags[polls.call] |= call_then_sleeps;
        const bool spin_lost_core =
            polls.count > 1 && 10 * preempted_in(thread, gap) > 9 * gap.length();
        if (sleeps || spin_lost_core)
            absorb_gap(thread, polls.call);
    }
}

void absorb_gaps_without_core(const Trace &trace, Thread &thread)
{
    const Calls &calls = thread.calls;
    const auto leads_on = [&](const Polls &polls) {
        return is_poll(trace, calls, polls.call + 1) &&
               (calls.flags[polls.call] & call_between_work) == 0;
    };
    for (auto first = thread.polls.begin(); first != thread.polls.end();) {
        auto end = first + 1;
        if (leads_on(*first)) {
            while (end != thread.polls.end() && end->call == end[-1].call + 1 && leads_on(*end) &&
                   calls.enter[end->call + 1] - calls.leave[first->call] < judged_together)
                ++end;
            absorb_gaps_without_core(thread, {first, end});
        }
        first = end;
    }
}

Time sleep_between_polls(const Thread &thread, Interval period)
{
    const Calls &calls = thread.calls;
    Time sleep = 0;
    for (CallId call = calls.first_ending_after(period.begin);
         call < calls.size() && calls.enter[call] < period.end; ++call)
        if ((calls.flags[call] & call_then_sleeps) != 0)
            sleep +=
                std::min(calls.leave[call], period.end) - std::max(calls.enter[call], period.begin);
    return sleep;
}

// A thread that sleeps while another polls for it, as in a pool of futures, waits for that thread.
void idle_beside_pollers(std::span<Thread> threads)
{
    std::vector<const Thread *> pollers;
    for (const Thread &thread : threads)
        if (!thread.polls.empty())
            pollers.push_back(&thread);
    for (Thread &thread : threads) {
        const auto known = std::ssize(thread.interludes);
        erase_if(thread.outages, [&](const Outage &outage) {
            const Time length = outage.end - outage.begin;
            const auto polls_meanwhile = [&](const Thread *other) {
                return 2 * sleep_between_polls(*other, {outage.begin, outage.end}) > length;
            };
            if (outage.blocked == 0 || 10 * outage.blocked < 9 * (length - outage.preempted) ||
                std::ranges::none_of(pollers, polls_meanwhile))
                return false;
            thread.interludes.push_back({outage.begin, outage.end, State::idle});
            return true;
        });
        if (std::ssize(thread.interludes) > known)
            std::ranges::sort(thread.interludes, {},
                              [](const Interlude &one) { return std::pair(one.begin, one.end); });
    }
}

double unknown_gaps_s(const Trace &trace, RankId rank)
{
    double unknown_s = 0;
    for (auto [id, end] = threads_of(trace, rank); id < end; ++id) {
        const Thread &thread = trace.threads[id];
        if (!thread.core_readings.empty())
            continue;
        for (const Polls &polls : thread.polls)
            if (is_poll(trace, thread.calls, polls.call + 1))
                if (const Time gap = computing_before(thread, polls.call + 1);
                    gap >= shortest_sleep)
                    unknown_s += rank_seconds(trace, thread, gap);
    }
    return unknown_s;
}

void warn_of_unknown_gaps(Trace &trace)
{
    constexpr double least_share = 0.1;
    const double unknown_s =
        sum_ranks(trace, [&](RankId rank, std::size_t) { return unknown_gaps_s(trace, rank); });
    if (unknown_s >
        least_share * seconds(trace.active.length()) * static_cast<double>(trace.ranks.size()))
        trace.warnings.push_back(
            fmt::format("{} between failed polls counts as computing. It may be waiting: this "
                        "trace does not tell when threads slept.",
                        wording::duration(unknown_s)));
}

} // namespace

void classify_poll_gaps(Trace &trace)
{
    for_own_ranks(trace, [&](RankId id, std::size_t) {
        const Rank &rank = trace.ranks[id];
        const auto threads = std::span(trace.threads).subspan(rank.first_thread, rank.thread_count);
        for (Thread &thread : threads) {
            mark_work(trace, thread);
            if (!thread.outages.empty())
                absorb_gaps_without_core(trace, thread);
        }
        if (threads.size() > 1)
            idle_beside_pollers(threads);
    });
    warn_of_unknown_gaps(trace);
}

} // namespace tlog

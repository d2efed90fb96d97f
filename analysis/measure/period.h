// Finds the period over which the two threads of a wait are compared: since they were last in step.
#pragma once

#include "analysis/measure/blame.h"
#include "analysis/model/search.h"

#include <array>
#include <tuple>

namespace tlog
{

// Ranks that seldom meet would make the comparisons quadratic, so each one draws on its thread's
// credit of segments, which grows with the trace.
constexpr std::int64_t credit_for_a_wait = 64;
constexpr std::int64_t credit_for_a_call = 4;
constexpr std::int64_t credit_of_all_threads = 10'000'000;
constexpr std::int64_t least_reach = 16;

struct WaitRef {
    ThreadId thread = none;
    std::size_t index = 0;
};

// Where to search the late thread's calls and waits: it has probably moved as far as the waiter.
inline std::pair<std::size_t, std::size_t> guess_position(const CostSplitter::Cursor &late,
                                                          WaitRef ref, const Wait &wait)
{
    const auto moved = [](std::size_t index, std::size_t from, std::size_t to) {
        return std::max(index + to, from) - from;
    };
    return {moved(late.call, late.waiter_call, wait.call),
            moved(late.wait, late.waiter_wait, ref.index)};
}

// Over which the two threads of a wait are compared.
struct Period {
    Time since = 0;
    CallId late_call = none;
    std::uint32_t wait_hint : 30 = 0; // as in a Comparison
    bool is_cut : 1 = false;
    bool in_cycle : 1 = false;
};

// Two threads are in step when one has waited for the other, or both for the same arrival.
// Returns the number of waits that it read.
inline std::int64_t find_last_synchronisation(const Trace &trace, WaitRef ref, const Wait &wait,
                                              std::size_t reach, std::size_t &hint, Period &period)
{
    const auto &ours = trace.threads[ref.thread].waits;
    const auto &theirs = trace.threads[wait.cause].waits;
    hint = partition_point_near(theirs, hint,
                                [&](const Wait &other) { return other.end <= wait.begin; });
    std::int64_t read = 0;
    for (std::size_t own = ref.index, other = hint; own > 0 || other > 0; ++read) {
        const Time own_end = own > 0 ? ours[own - 1].end : distant_past;
        const Time other_end = other > 0 ? theirs[other - 1].end : distant_past;
        const Time end = period.since = std::max(own_end, other_end);
        if ((own_end == end && ours[own - 1].cause == wait.cause) ||
            (other_end == end && theirs[other - 1].cause == ref.thread) ||
            (own_end == other_end && ours[own - 1].cause == theirs[other - 1].cause))
            return read;
        if (reach-- == 0) {
            period.is_cut = true;
            return read;
        }
        --(own_end == end ? own : other);
    }
    const auto start = [&](ThreadId thread) {
        return trace.ranks[trace.threads[thread].rank].active.begin;
    };
    period.since = std::min({start(ref.thread), start(wait.cause), wait.begin});
    return read;
}

// While the waiter was not recorded, the two may have met in any call of the late thread. So the
// period starts after the last such pause, or all that the late thread did in it would be excess.
inline void start_after_pause(const Thread &waiter, const Calls &late, Time until, Period &period)
{
    const auto &interludes = waiter.interludes;
    for (auto one = std::ranges::upper_bound(interludes, until, {}, &Interlude::end);
         one != interludes.begin() && (--one)->end > period.since;) {
        if (one->state != State::paused)
            continue;
        const CallId call = late.last_entered_by(one->end);
        if (call != none && late.enter[call] > one->begin) {
            period.since = one->end;
            period.is_cut = false;
            return;
        }
    }
}

inline Period find_period(const Trace &trace, WaitRef ref, const Wait &wait, CostSplitter &splitter,
                          std::int64_t &credit)
{
    CostSplitter::Cursor &late = splitter.cursor(wait.cause);
    const Calls &late_calls = trace.threads[wait.cause].calls;
    const Calls &own_calls = trace.threads[ref.thread].calls;
    std::tie(late.call, late.wait) = guess_position(late, ref, wait);
    late.waiter_call = wait.call;
    late.waiter_wait = ref.index;
    late.call = partition_point_near(late_calls.enter, late.call,
                                     [&](Time enter) { return enter <= wait.end; });
    credit += credit_for_a_wait;
    const auto threads = std::min<std::int64_t>(std::ssize(trace.threads), 16);
    const auto reach = static_cast<std::size_t>(std::max(least_reach, credit * threads / 32));
    Period period{wait.begin, late.call - 1};
    if (wait.kind != WaitKind::no_progress)
        credit -= find_last_synchronisation(trace, ref, wait, reach, late.wait, period);
    const std::array sides = {std::pair(&late_calls, late.call),
                              std::pair(&own_calls, std::size_t{wait.call})};
    for (const auto &[calls, call] : sides) {
        const std::size_t first = partition_point_near(
            calls->enter, call, [&](Time enter) { return enter <= period.since; });
        const std::size_t spanned = call - std::min(call, first);
        if (call > reach && spanned >= reach) {
            period.since = calls->enter[call - reach];
            period.is_cut = true;
        }
        credit -= 2 * static_cast<std::int64_t>(std::min(spanned, reach));
    }
    if (const Thread &waiter = trace.threads[ref.thread]; waiter.has_pauses)
        start_after_pause(waiter, late_calls, wait.begin, period);
    return period;
}

} // namespace tlog

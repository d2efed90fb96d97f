#include "analysis/match/clocks.h"

#include "analysis/base/parallel.h"
#include "analysis/match/channels.h"
#include "analysis/model/prefetch.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

namespace tlog
{
namespace
{

// A call that ends at `at` cannot have ended before `earliest`.
struct Violation {
    Time at;
    Time earliest;
};

// With threads, the order in which racing calls met is a guess, which must not move a good clock.
bool is_clock_error(const Rank &receiver, const Rank &sender, Time excess)
{
    if ((receiver.working_threads == 1 && sender.working_threads == 1) || !receiver.clock_error ||
        !sender.clock_error)
        return true;
    return excess <= *receiver.clock_error + *sender.clock_error;
}

std::vector<Violation> violations_of(const Trace &trace, const Thread &thread)
{
    const Rank &rank = trace.ranks[thread.rank];
    std::vector<Violation> violations;
    for (const OperationId id : thread.completions) {
        const Operation &operation = rank.operations[id];
        prefetch_partner_ahead(trace, rank, operation);
        if (operation.match == none || operation.kind == OperationKind::send ||
            !has_known_end(operation))
            continue;
        const Time leave = thread.calls.leave[operation.end];
        if (operation.kind == OperationKind::receive) {
            const Rank &sender = trace.ranks[operation.peer];
            const Operation &send = sender.operations[operation.match];
            const Time arrival = arrival_of(trace, sender, send);
            if (arrival > leave && has_known_start(send) &&
                is_clock_error(rank, sender, arrival - leave))
                violations.push_back({leave, arrival});
        } else if (const Time arrival = trace.collectives[operation.match].last_arrival;
                   arrival > leave && needs_every_member(trace, rank, operation)) {
            violations.push_back({leave, arrival});
        }
    }
    return violations;
}

std::uint64_t find_violations(const Trace &trace, std::vector<std::vector<Violation>> &by_thread)
{
    std::atomic<std::uint64_t> count = 0;
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t) {
        by_thread[id] = violations_of(trace, trace.threads[id]);
        count += by_thread[id].size();
    });
    return count;
}

// Delays the end of each call that came too early, and whatever it would overtake.
void push_forward(Trace &trace, ThreadId thread, std::vector<Violation> &violations)
{
    if (violations.empty())
        return;
    for (std::size_t index = 1; index < violations.size(); ++index)
        violations[index].earliest =
            std::max(violations[index].earliest, violations[index - 1].earliest);
    retime(trace, thread, [&](Time time) {
        const auto after = std::ranges::upper_bound(violations, time, {}, &Violation::at);
        return after == violations.begin() ? time : std::max(time, std::prev(after)->earliest);
    });
}

// Other tools do not say what passed during a pause, so the partners after one may be wrong.
bool matches_are_doubtful(const Trace &trace)
{
    return trace.format != Format::tlog && trace.unmatched_messages() > 0 &&
           std::ranges::any_of(trace.threads, [](const Thread &thread) {
               return std::ranges::count(thread.interludes, State::paused, &Interlude::state) > 0;
           });
}

void begin_at_zero(Trace &trace)
{
    find_span(trace);
    const Time shift = -trace.span.begin;
    if (shift <= 0)
        return;
    for (ThreadId thread = 0; thread < trace.threads.size(); ++thread) {
        Rank &rank = trace.ranks[trace.threads[thread].rank];
        const Time repair = rank.clock_repair;
        retime(trace, thread, [shift](Time time) { return time + shift; });
        rank.clock_repair = repair;
    }
    find_span(trace);
    find_last_arrivals(trace);
}

} // namespace

void retime(Trace &trace, ThreadId id, const std::function<Time(Time)> &map)
{
    Thread &thread = trace.threads[id];
    Rank &rank = trace.ranks[thread.rank];
    if (thread.span == Interval{} && thread.samples.empty())
        return;
    const auto move = [&](Time &time) {
        const Time moved = map(time);
        rank.clock_repair = std::max(rank.clock_repair, std::abs(moved - time));
        time = moved;
    };
    const auto move_both = [&](auto &interval) {
        move(interval.begin);
        move(interval.end);
    };
    std::ranges::for_each(thread.calls.enter, move);
    std::ranges::for_each(thread.calls.leave, move);
    std::ranges::for_each(thread.interludes, move_both);
    std::ranges::for_each(thread.regions, move_both);
    std::ranges::for_each(thread.marks, move, &Mark::time);
    std::ranges::for_each(thread.samples, move, &Sample::time);
    std::ranges::for_each(thread.core_readings, move, &CoreReading::time);
    move_both(thread.span);
    if (thread.number == 0)
        move_both(rank.active);
    for (Polls &polls : thread.polls)
        polls.inside =
            std::min(polls.inside, thread.calls.leave[polls.call] - thread.calls.enter[polls.call]);
}

void repair_clocks(Trace &trace)
{
    constexpr int most_rounds = 32;
    std::vector<std::vector<Violation>> violations(trace.threads.size());
    const std::uint64_t found = find_violations(trace, violations);
    std::uint64_t left = found;
    if (found > 0 && !matches_are_doubtful(trace)) {
        const bool was_synchronised = trace.state == RunState::finished &&
                                      std::ranges::all_of(trace.ranks, [](const Rank &rank) {
                                          return rank.clock_error.has_value();
                                      });
        if (!was_synchronised) {
            fit_clocks(trace);
            find_last_arrivals(trace);
            left = find_violations(trace, violations);
        }
        for (int round = 0; round < most_rounds && left > 0; ++round) {
            parallel_for(trace.ranks.size(), [&](std::size_t index, std::size_t) {
                const Rank &rank = trace.ranks[index];
                for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count;
                     ++id)
                    push_forward(trace, id, violations[id]);
            });
            find_last_arrivals(trace);
            left = find_violations(trace, violations);
        }
        const auto worst = std::ranges::max_element(trace.ranks, {}, &Rank::clock_repair);
        trace.warnings.push_back(fmt::format(
            "The clocks disagree: {} of the operations ended before a partner began. "
            "Times were moved by up to {:.3f} us (rank {}) to repair the order.",
            found, static_cast<double>(worst->clock_repair) / 1e3, worst - trace.ranks.begin()));
    }
    trace.counters[Counter::messages_before_send] = found;
    trace.counters[Counter::messages_still_before_send] = left;
    begin_at_zero(trace);
}

} // namespace tlog

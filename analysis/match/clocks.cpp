#include "analysis/match/clocks.h"

#include "analysis/match/channels.h"
#include "analysis/match/clock_links.h"
#include "analysis/model/prefetch.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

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

Column<Violation> violations_of(const Trace &trace, const Thread &thread)
{
    const Rank &rank = trace.ranks[thread.rank];
    Column<Violation> violations;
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

std::uint64_t find_violations(const Trace &trace, std::vector<Column<Violation>> &by_thread)
{
    std::atomic<std::uint64_t> count = 0;
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        by_thread[id] = violations_of(trace, trace.threads[id]);
        count += by_thread[id].size();
    });
    return all_sum<std::uint64_t>(trace, count);
}

// Delays the end of each call that came too early, and whatever it would overtake.
void push_forward(Trace &trace, ThreadId thread, Column<Violation> &violations)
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
// Nor does a summary that has lost count.
bool matches_are_doubtful(const Trace &trace)
{
    if (trace.totals && trace.totals->lacks_channels)
        return true;
    const auto count_pauses = [&](RankId rank, std::size_t) {
        std::ptrdiff_t pauses = 0;
        for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
            pauses +=
                std::ranges::count(trace.threads[id].interludes, State::paused, &Interlude::state);
        return pauses;
    };
    return trace.format != Format::tlog && trace.unmatched_messages() > 0 &&
           sum_ranks(trace, count_pauses) > 0;
}

// Each process has moved the times of its own ranks.
void share_new_times(Trace &trace)
{
    share_shards(trace);
    find_last_arrivals(trace);
}

// A trace that does not name the ranks' clocks has one for each, but for those with no error.
void name_clocks(Trace &trace)
{
    for (RankId id = 0; id < std::ssize(trace.ranks); ++id) {
        Rank &rank = trace.ranks[id];
        if (rank.clock == no_rank)
            rank.clock = rank.clock_error == 0 && trace.ranks[0].clock_error == 0 ? RankId(0) : id;
    }
}

bool was_synchronised(const Trace &trace)
{
    return trace.state == RunState::finished &&
           std::ranges::all_of(trace.ranks,
                               [](const Rank &rank) { return rank.clock_error.has_value(); });
}

bool has_events(const Rank &rank)
{
    return rank.active.length() > 0;
}

// Against the first rank that has events.
Time largest_clock_error(const Trace &trace)
{
    const auto first = std::ranges::find_if(trace.ranks, has_events);
    Time largest = 0;
    for (const Rank &rank : trace.ranks)
        if (has_events(rank))
            largest = std::max(largest, clock_error_between(trace, *first, rank));
    return largest;
}

// For each communicator, the members with the worst clock and with the worst other one.
std::vector<std::array<RankId, 2>> find_worst_clocks(const Trace &trace)
{
    std::vector<std::array<RankId, 2>> worst;
    for (const Communicator &comm : trace.communicators) {
        const auto worst_but = [&](RankId clock) {
            RankId found = no_rank;
            Time most = -1;
            for (const RankId id : comm.members) {
                if (id == no_rank || trace.ranks[id].clock == clock || !has_events(trace.ranks[id]))
                    continue;
                if (const Time error = trace.ranks[id].clock_error.value_or(forever);
                    error > most) {
                    most = error;
                    found = id;
                }
            }
            return found;
        };
        const RankId first = worst_but(no_rank);
        worst.push_back({first, first == no_rank ? first : worst_but(trace.ranks[first].clock)});
    }
    return worst;
}

// The time in a thread's calls that the clocks' errors could turn from transfer into waiting, or
// back.
Time doubtful_time(const Trace &trace, const std::vector<std::array<RankId, 2>> &worst,
                   const Thread &thread)
{
    const Rank &rank = trace.ranks[thread.rank];
    const auto error_to = [&](RankId peer) {
        return peer == no_rank ? 0 : clock_error_between(trace, rank, trace.ranks[peer]);
    };
    Time sum = 0;
    Time in_call = 0;
    CallId call = none;
    for (const OperationId id : thread.completions) {
        const Operation &operation = rank.operations[id];
        if (operation.match == none)
            continue;
        if (std::exchange(call, operation.end) != operation.end)
            sum += std::exchange(in_call, 0);
        const Time error = operation.is_message() ? error_to(operation.peer)
                                                  : std::max(error_to(worst[operation.comm][0]),
                                                             error_to(worst[operation.comm][1]));
        in_call =
            std::max(in_call, std::min(error, thread.calls.leave[call] - thread.calls.enter[call]));
    }
    return sum + in_call;
}

void warn_of_clock_error(Trace &trace)
{
    constexpr double notable_share = 0.02;
    const Time largest = largest_clock_error(trace);
    if (largest == 0)
        return;
    const auto worst = find_worst_clocks(trace);
    const double doubtful = sum_ranks(
        trace,
        [&](RankId id, std::size_t) {
            const Rank &rank = trace.ranks[id];
            Time sum = 0;
            for (std::uint32_t thread = 0; thread < rank.thread_count; ++thread)
                sum += doubtful_time(trace, worst, trace.threads[rank.first_thread + thread]);
            return static_cast<double>(sum) / rank.working_threads;
        },
        [](double &sum, double part) { sum += part; });
    double total = 0;
    for (const Rank &rank : trace.ranks)
        total += static_cast<double>(rank.active.length());
    if (doubtful < notable_share * total)
        return;
    const std::string share = wording::percent(std::min(1.0, doubtful / total));
    trace.warnings.push_back(
        largest == forever
            ? fmt::format(
                  "It is unknown how far the hosts' clocks are apart, as no sync or exchange "
                  "ties them together. So {} of the time may be either waiting or transfer, "
                  "and waits between those hosts support no finding.",
                  share)
            : fmt::format("The clocks may be off by up to {}. So {} of the time may be either "
                          "waiting or transfer, and waits within that error support no finding.",
                          wording::duration(seconds(largest)), share));
}

void begin_at_zero(Trace &trace)
{
    find_span(trace);
    const Time shift = -trace.span.begin;
    if (shift <= 0)
        return;
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        const Time repair = trace.ranks[rank].clock_repair;
        for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
            retime(trace, id, [shift](Time time) { return time + shift; });
        trace.ranks[rank].clock_repair = repair;
    });
    share_new_times(trace);
    find_span(trace);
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
    name_clocks(trace);
    std::vector<Column<Violation>> violations(trace.threads.size());
    const std::uint64_t found = find_violations(trace, violations);
    std::uint64_t left = found;
    const bool repairs = found > 0 && !matches_are_doubtful(trace);
    if ((repairs && !was_synchronised(trace)) || largest_clock_error(trace) > assumed_latency) {
        fit_clocks(trace);
        share_new_times(trace);
        left = find_violations(trace, violations);
    }
    if (const std::uint64_t left_by_fit = left; repairs || left > found) {
        for (int round = 0; round < most_rounds && left > 0; ++round) {
            for_own_ranks(trace, [&](RankId rank, std::size_t) {
                for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
                    push_forward(trace, id, violations[id]);
            });
            share_new_times(trace);
            left = find_violations(trace, violations);
        }
        const auto worst = std::ranges::max_element(trace.ranks, {}, &Rank::clock_repair);
        trace.warnings.push_back(fmt::format(
            "The clocks disagree: {} of the operations ended before a partner began. "
            "Times were moved by up to {:.3f} us (rank {}) to repair the order.",
            std::max(found, left_by_fit), static_cast<double>(worst->clock_repair) / 1e3,
            worst - trace.ranks.begin()));
    }
    trace.counters[Counter::messages_before_send] = found;
    trace.counters[Counter::messages_still_before_send] = left;
    begin_at_zero(trace);
    warn_of_clock_error(trace);
}

} // namespace tlog

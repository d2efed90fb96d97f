#include "analysis/replay/work.h"

#include "analysis/base/parallel.h"
#include "analysis/measure/phases.h"
#include "analysis/measure/selection.h"

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

using Intervals = std::vector<Interval>;

// Visits what two sorted lists have in common, with the index in the second.
template <class Visit>
void for_each_overlap(const Intervals &first, const Intervals &second, Visit visit)
{
    for (std::size_t a = 0, b = 0; a < first.size() && b < second.size();) {
        const Interval both = {std::max(first[a].begin, second[b].begin),
                               std::min(first[a].end, second[b].end)};
        if (both.length() > 0)
            visit(both, b);
        ++(first[a].end < second[b].end ? a : b);
    }
}

Intervals overlap_of(const Intervals &first, const Intervals &second)
{
    Intervals common;
    for_each_overlap(first, second, [&](Interval both, std::size_t) { common.push_back(both); });
    return common;
}

Intervals gaps_of(const Thread &thread, PlaceId before)
{
    const Calls &calls = thread.calls;
    Intervals gaps;
    for (CallId call = 0; call <= calls.size(); ++call)
        if (before == none || (call < calls.size() && calls.place[call] == before))
            gaps.push_back({call > 0 ? calls.leave[call - 1] : dawn,
                            call < calls.size() ? calls.enter[call] : forever});
    return gaps;
}

// Idling counts as work here: it is a wait for other threads, which change with this one.
Intervals times_in(const Trace &trace, ThreadId id, const WorkScope &scope)
{
    const Thread &thread = trace.threads[id];
    if (!is_replayed(thread) || (scope.rank != no_rank && scope.rank != thread.rank))
        return {};
    Intervals own = {{dawn, forever}};
    for (const Interlude &interlude : thread.interludes)
        if (interlude.state != State::idle) {
            own.back().end = interlude.begin;
            own.push_back({interlude.end, forever});
        }
    own = overlap_of(own, {trace.ranks[thread.rank].active});
    if (thread.number != 0)
        own = overlap_of(own, {thread.span});
    if (scope.region != none)
        own = overlap_of(own, Windows(trace, {{dawn, forever}, {}, scope.region}, id).intervals());
    return scope.before == none ? own : overlap_of(own, gaps_of(thread, scope.before));
}

Intervals phases_between(const Thread &thread, const std::vector<CallId> &boundaries)
{
    Intervals phases = {{dawn, forever}};
    for (const CallId call : boundaries) {
        phases.back().end = thread.calls.enter[call];
        phases.push_back({thread.calls.enter[call], forever});
    }
    return phases;
}

} // namespace

void Pace::apply(const std::vector<Change> &changes)
{
    if (changes.empty())
        return;
    std::vector<Knot> knots;
    double old_factor = 1, new_factor = 1;
    // Each change has two edges.
    for (std::size_t old = 0, edge = 0; old < knots_.size() || edge < 2 * changes.size();) {
        const Time edge_time = edge == 2 * changes.size() ? forever
                               : edge % 2 == 0            ? changes[edge / 2].when.begin
                                                          : changes[edge / 2].when.end;
        Time from = edge_time;
        if (old < knots_.size() && knots_[old].from <= edge_time) {
            from = knots_[old].from;
            old_factor = knots_[old++].factor;
        } else {
            new_factor = edge % 2 == 0 ? changes[edge / 2].factor : 1;
            ++edge;
        }
        auto changed = static_cast<double>(from);
        if (!knots.empty())
            changed = knots.back().changed +
                      knots.back().factor * static_cast<double>(from - knots.back().from);
        knots.push_back({from, old_factor * new_factor, changed});
    }
    knots_ = std::move(knots);
}

Time Pace::at(Time recorded) const
{
    const auto after = std::ranges::upper_bound(knots_, recorded, {}, &Knot::from);
    if (after == knots_.begin())
        return recorded;
    const Knot &knot = after[-1];
    return std::llround(knot.changed + knot.factor * static_cast<double>(recorded - knot.from));
}

Work::Work(const Trace &trace, const WhatIf &what_if)
{
    if (what_if.speedups.empty() && !what_if.balancing)
        return;
    paces_.resize(trace.threads.size());
    parallel_for(paces_.size(), [&](std::size_t id, std::size_t) {
        for (const Speedup &speedup : what_if.speedups) {
            std::vector<Pace::Change> changes;
            for (const Interval when : times_in(trace, static_cast<ThreadId>(id), speedup.scope))
                changes.push_back({when, 1 / speedup.factor});
            paces_[id].apply(changes);
        }
    });
    if (what_if.balancing)
        balance(trace, *what_if.balancing);
}

// A rank's load is that of its first thread, and its other threads change in proportion.
void Work::balance(const Trace &trace, const Balancing &balancing)
{
    const WorkScope &scope = balancing.scope;
    const bool is_everywhere = scope.region == none && scope.before == none;
    const std::vector<std::vector<CallId>> boundaries = find_phases(trace, balancing.each_step);
    const std::size_t phase_count = boundaries.front().size() + 1;

    std::vector<std::vector<Time>> loads(trace.ranks.size(), std::vector<Time>(phase_count));
    parallel_for(loads.size(), [&](std::size_t rank, std::size_t) {
        const ThreadId id = trace.ranks[rank].first_thread;
        const Thread &thread = trace.threads[id];
        for_each_overlap(
            overlap_of(times_in(trace, id, scope), gaps_of(thread, none)),
            phases_between(thread, boundaries[rank]),
            [&](Interval part, std::size_t phase) { loads[rank][phase] += length(id, part); });
    });

    std::vector<double> means(phase_count);
    for (std::size_t phase = 0; phase < phase_count; ++phase) {
        double sharers = 0;
        for (const std::vector<Time> &load : loads) {
            means[phase] += static_cast<double>(load[phase]);
            sharers += is_everywhere || load[phase] > 0 ? 1 : 0;
        }
        means[phase] /= std::max(1.0, sharers);
    }

    for (std::size_t index = 0; index < loads.size(); ++index) {
        const Rank &rank = trace.ranks[index];
        const Thread &first = trace.threads[rank.first_thread];
        const Intervals phases = phases_between(first, boundaries[index]);
        for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id) {
            std::vector<Pace::Change> changes;
            for_each_overlap(
                times_in(trace, id, scope), phases, [&](Interval part, std::size_t phase) {
                    if (const Time load = loads[index][phase]; load > 0)
                        changes.push_back({part, means[phase] / static_cast<double>(load)});
                });
            paces_[id].apply(changes);
        }
        for (std::size_t phase = 0; is_everywhere && phase < phase_count; ++phase)
            if (loads[index][phase] == 0 && means[phase] > 0)
                added_[{rank.first_thread, phase + 1 < phase_count ? boundaries[index][phase]
                                                                   : first.calls.first_ending_after(
                                                                         rank.active.end)}] +=
                    std::llround(means[phase]);
    }
}

Time Work::added_before(ThreadId thread, CallId call) const
{
    const auto found = added_.find({thread, call});
    return found == added_.end() ? 0 : found->second;
}

} // namespace tlog

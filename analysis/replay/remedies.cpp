#include "analysis/replay/remedies.h"

#include "analysis/measure/stalls.h"
#include "analysis/model/lookup.h"
#include "analysis/replay/scope.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tlog
{
namespace
{

using CallMarks = std::vector<Column<bool>>;

constexpr std::uint64_t small_bytes = 1024;

CallMarks no_calls(const Trace &trace)
{
    CallMarks marks;
    for (const Thread &thread : trace.threads)
        marks.emplace_back(thread.calls.size());
    return marks;
}

template <class Condition>
CallMarks calls_at(const Trace &trace, PlaceId place, Condition condition)
{
    CallMarks marks = no_calls(trace);
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        const Thread &thread = trace.threads[id];
        for (CallId call = 0; call < thread.calls.size(); ++call)
            marks[id][call] = thread.calls.place[call] == place && condition(thread, call);
    }
    return marks;
}

// All calls but the first of each run that is like the finding's worst instance.
CallMarks merged_collectives(const Trace &trace, const Finding &finding)
{
    const Calls &example = trace.threads[finding.worst_thread].calls;
    const std::vector<PlaceId> run(
        example.place.begin() + example.first_ending_after(finding.worst.begin),
        example.place.begin() + example.last_entered_by(finding.worst.end - 1) + 1);
    CallMarks marks = no_calls(trace);
    for (ThreadId id = 0; id < trace.threads.size() && !run.empty(); ++id) {
        const Column<PlaceId> &places = trace.threads[id].calls.place;
        for (auto at = places.begin();
             (at = std::search(at, places.end(), run.begin(), run.end())) != places.end();
             at += std::ssize(run))
            std::fill_n(marks[id].begin() + (at - places.begin()) + 1, run.size() - 1, true);
    }
    return marks;
}

// Both sides of each small message that follows another to the same peer, with nothing received
// between.
CallMarks merged_messages(const Trace &trace, PlaceId place)
{
    CallMarks marks = no_calls(trace);
    const auto mark = [&](CallRef call) { marks[call.thread][call.call] = true; };
    for (const Thread &thread : trace.threads) {
        const Rank &rank = trace.ranks[thread.rank];
        std::set<RankId> peers;
        auto completion = thread.completions.begin();
        for (OperationId id = thread.first_operation; id < thread.end_operation; ++id) {
            const Operation &send = rank.operations[id];
            if (send.kind != OperationKind::send || send.bytes > small_bytes ||
                thread.calls.place[send.start] != place)
                continue;
            for (; completion != thread.completions.end() &&
                   rank.operations[*completion].end < send.start;
                 ++completion)
                if (rank.operations[*completion].kind != OperationKind::send)
                    peers.clear();
            if (peers.insert(send.peer).second)
                continue;
            mark(start_of(rank, send));
            if (const OperationRef receive = partner_of(send))
                mark(start_of(trace.ranks[receive.rank], operation_of(trace, receive)));
        }
    }
    return marks;
}

bool is_called_by_all(const Trace &trace, PlaceId place)
{
    return std::ranges::all_of(trace.ranks, [&](const Rank &rank) {
        const Column<PlaceId> &places = trace.threads[rank.first_thread].calls.place;
        return std::ranges::find(places, place) != places.end();
    });
}

// The finding's function; else its stretches of code, if they are the same on all ranks.
Remedy balanced(const Trace &trace, const CodeMap &code, const Finding &finding)
{
    Remedy remedy;
    Balancing &balancing = remedy.what_if.balancing.emplace();
    remedy.is_upper_bound = balancing.each_step = finding.kind == FindingKind::moving_imbalance;
    std::vector<PlaceId> stretches = finding.stretches;
    if (stretches.empty() && finding.place != none)
        stretches = {finding.place};
    std::string work = "all work";
    if (finding.routine != none) {
        balancing.scope = scope_of(code, {finding.routine});
        work = "the work in `" + code.routines()[finding.routine].label + "`";
    } else if (!balancing.each_step && !stretches.empty() &&
               std::ranges::all_of(stretches,
                                   [&](PlaceId place) { return is_called_by_all(trace, place); })) {
        work = stretches.size() == 1 ? "the work before " + wording::call(trace, stretches.front())
                                     : "the work in these stretches of code";
        balancing.scope.before = std::move(stretches);
    }
    remedy.change = work + (balancing.each_step ? " balanced in each step" : " balanced");
    return remedy;
}

} // namespace

std::optional<Remedy> remedy_for(const Trace &trace, const Selection &selection,
                                 const CodeMap &code, const Finding &finding)
{
    const PlaceId place = finding.place;
    if (place == none && finding.kind != FindingKind::slow_rank)
        return std::nullopt;
    const std::string call = place == none ? "" : wording::call(trace, place);
    WhatIf what_if;
    const auto remedy = [&](std::string change, bool is_upper_bound) {
        return Remedy{std::move(what_if), std::move(change), is_upper_bound};
    };
    switch (finding.kind) {
    case FindingKind::slow_rank:
    case FindingKind::moving_imbalance:
        return balanced(trace, code, finding);
    case FindingKind::slow_call:
        what_if.free_calls = calls_at(trace, place, [&](const Thread &thread, CallId) {
            return thread.rank == finding.rank;
        });
        return remedy(fmt::format("no time in {} on rank {}", call, finding.rank), true);
    case FindingKind::no_progress:
        if (imbalance_behind_stalls(trace, selection, place))
            return balanced(trace, code, finding);
        what_if.full_progress = true;
        return remedy("full progress in the background", true);
    case FindingKind::no_overlap:
        what_if.progress_place = place;
        return remedy("full progress for the requests of " + call, true);
    case FindingKind::empty_window:
        what_if.overlapped = {place};
        return remedy(call + " overlapped with the computing after it", true);
    case FindingKind::mergeable_collectives:
        what_if.free_calls = merged_collectives(trace, finding);
        // The merged call may take longer than the first one did alone.
        return remedy("these calls merged", true);
    case FindingKind::small_messages:
        what_if.free_calls = merged_messages(trace, place);
        return remedy("each row of messages merged", true);
    case FindingKind::polling:
        what_if.free_calls = calls_at(trace, place, [](const Thread &thread, CallId id) {
            return (thread.calls.flags[id] & call_failed_poll) != 0;
        });
        return remedy("no failed polls in " + call, true);
    default:
        return std::nullopt;
    }
}

} // namespace tlog

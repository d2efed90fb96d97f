#include "analysis/overlap/spans.h"

#include "analysis/model/lookup.h"
#include "analysis/model/prefetch.h"

#include <algorithm>

namespace tlog
{

namespace
{

// Beyond this size a scan is taken to need every member, which spares a search of each one.
constexpr std::uint32_t largest_searched_scan = 256;

bool is_scan(CollectiveKind kind)
{
    return kind == CollectiveKind::scan || kind == CollectiveKind::exscan;
}

} // namespace

Span own_span(const Trace &trace, const Thread &thread, const Group &group)
{
    const Time end = thread.calls.leave[group.last_ending_call];
    Time first = end;
    Time last = distant_past;
    for (const Operation *operation : group.operations) {
        const Time own = std::min(arrival_of(trace, trace.ranks[thread.rank], *operation), end);
        first = std::min(first, own);
        last = std::max(last, own);
    }
    return {first, last, last, {last, end}};
}

Spans::Spans(const Trace &trace, ThreadId thread)
    : trace_(trace), thread_(trace.threads[thread]), rank_(trace.ranks[thread_.rank])
{
}

// A peer that arrived only after the end was not needed.
Time Spans::arrival(OperationRef operation, Time end) const
{
    if (!operation)
        return distant_past;
    const Time time =
        arrival_of(trace_, trace_.ranks[operation.rank], operation_of(trace_, operation));
    return time <= end ? time : distant_past;
}

Time Spans::partner_arrival(const Operation &message, Time end) const
{
    prefetch_partner_ahead(trace_, rank_, message);
    if (message.kind == OperationKind::receive)
        return std::min(arrival(partner_of(message), forever), end);
    const SendMode mode = function_of(trace_, place_of(trace_, start_of(rank_, message))).send_mode;
    if (mode == SendMode::buffered ||
        (mode == SendMode::standard && message.bytes <= surely_eager_bytes))
        return distant_past;
    return arrival(partner_of(message), std::min(end, leave_of(trace_, end_of(rank_, message))));
}

const std::vector<std::uint32_t> &Spans::needed_members(const Operation &operation)
{
    const bool neighbors = operation.has(operation_neighborhood);
    const auto [known, added] =
        needed_.try_emplace({operation.comm, operation.peer, neighbors ? operation.tag : -1});
    if (!added)
        return known->second;
    const std::vector<RankId> &members = trace_.communicators[operation.comm].members;
    const auto index_of = [&](RankId rank) {
        if (rank >= 0 && static_cast<std::size_t>(rank) < members.size() && members[rank] == rank)
            return static_cast<std::uint32_t>(rank);
        return static_cast<std::uint32_t>(std::find(members.begin(), members.end(), rank) -
                                          members.begin());
    };
    std::vector<std::uint32_t> &needed = known->second;
    if (neighbors) {
        for (const RankId neighbor : in_neighbors_of(rank_, operation))
            needed.push_back(index_of(neighbor));
    } else if (operation.peer != no_rank) {
        needed.push_back(index_of(operation.peer));
    } else {
        for (std::uint32_t lower = index_of(thread_.rank); lower-- > 0;)
            needed.push_back(lower);
    }
    std::erase(needed, members.size());
    return needed;
}

Time Spans::members_arrival(const Operation &operation, Time end)
{
    if (operation.match == none)
        return distant_past;
    const Collective &collective = trace_.collectives[operation.match];
    const bool needs_some =
        operation.has(operation_neighborhood) ||
        (operation.peer != no_rank && operation.peer != thread_.rank) ||
        (is_scan(operation.collective) && collective.size <= largest_searched_scan);
    if (!needs_some)
        return collective.last_arrival <= end ? collective.last_arrival : distant_past;
    Time latest = distant_past;
    for (const std::uint32_t member : needed_members(operation))
        latest = std::max(latest, arrival(member_of(trace_, collective, member), end));
    return latest;
}

Span Spans::of(const Group &group)
{
    const Time end = thread_.calls.leave[group.last_ending_call];
    Span span{end, distant_past, end, {distant_past, end}};
    for (const Operation *operation : group.operations) {
        const Time own = std::min(arrival_of(trace_, rank_, *operation), end);
        const Time ready =
            std::max(own, operation->is_message() ? partner_arrival(*operation, end)
                                                  : members_arrival(*operation, end));
        // The members that are there can get on with their steps of a collective.
        const bool has_steps = !operation->is_message() && operation->match != none &&
                               trace_.collectives[operation->match].size > 2;
        span.start = std::min(span.start, own);
        span.own_arrival = std::max(span.own_arrival, own);
        span.first_ready = std::min(span.first_ready, has_steps ? own : ready);
        span.all_ready.begin = std::max(span.all_ready.begin, ready);
    }
    return span;
}

} // namespace tlog

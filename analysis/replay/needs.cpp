#include "analysis/replay/needs.h"

#include "analysis/match/clocks.h"

#include <algorithm>

namespace tlog
{
namespace
{

bool synchronises(CollectiveKind kind)
{
    return kind != CollectiveKind::destroy_handle && kind != CollectiveKind::unknown;
}

} // namespace

Needs::Needs(const Trace &trace, const Protocol &protocol, const WhatIf &what_if)
    : trace_(trace), protocol_(protocol), what_if_(what_if), costs_(what_if),
      eager_limit_(what_if.eager_limit.value_or(protocol.eager_limit()))
{
}

bool Needs::is_rendezvous(RankId rank, const Operation &message) const
{
    return message.kind == OperationKind::send
               ? protocol_.is_rendezvous(trace_.ranks[rank], message, eager_limit_)
               : protocol_.is_rendezvous(trace_.ranks[message.peer],
                                         operation_of(trace_, partner_of(message)), eager_limit_);
}

bool Needs::travels_as_packets(const Operation &operation) const
{
    if (what_if_.network != NetworkKind::packets || operation.kind >= OperationKind::read)
        return false;
    if (operation.is_message())
        return is_paired(trace_, operation);
    if (operation.kind != OperationKind::collective)
        return operation.peer != no_rank;
    return operation.match != none && protocol_.knows_all_arrivals(operation.match) &&
           synchronises(trace_.collectives[operation.match].kind);
}

// A call that ended before a moment in the recorded run cannot depend on it. So the dependencies
// have no cycles.
void Needs::add_moment(CallRef call, Time delay)
{
    if (enter_of(trace_, call) > step_->recorded.end)
        return;
    ready_ = std::max(ready_, protocol_.entry_of(call));
    needs_->push_back({Dependency::moment, call.thread, entry_moment(call.call), delay});
}

void Needs::add_arrival(OperationRef ref, Time delay)
{
    if (!ref)
        return;
    if (const Operation &operation = operation_of(trace_, ref); has_known_start(operation))
        add_moment(start_of(trace_.ranks[ref.rank], operation), delay);
}

// These two return the time that the operation takes from its own start.
Time Needs::add_message(const Operation &message)
{
    if (!is_paired(trace_, message)) {
        is_opaque_ = true;
        return 0;
    }
    const Time whole = costs_.message(message.bytes);
    longest_cost_ = std::max(longest_cost_, whole);
    if (message.kind == OperationKind::receive) {
        add_arrival(partner_of(message), whole);
        return whole > 0 && is_rendezvous(rank_, message) ? whole : 0;
    }
    if (!is_rendezvous(rank_, message))
        return costs_.sending(message.bytes);
    add_arrival(partner_of(message), whole);
    return whole;
}

void Needs::add_members(const Collective &collective, std::uint32_t begin, std::uint32_t end,
                        Time delay)
{
    for (std::uint32_t member = begin; member < std::min(end, collective.size); ++member)
        add_arrival(member_of(trace_, collective, member), delay);
}

Time Needs::add_collective(const Operation &operation)
{
    using enum CollectiveKind;
    if (operation.match == none || !synchronises(trace_.collectives[operation.match].kind)) {
        is_opaque_ = true;
        return 0;
    }
    const Collective &collective = trace_.collectives[operation.match];
    const CollectiveKind kind = collective.kind;
    const CollectiveDetail &detail = trace_.ranks[rank_].collective_details[operation.tag];
    const bool is_neighborhood = operation.has(operation_neighborhood);
    Time cost = 0;
    if (what_if_.network == NetworkKind::modelled)
        cost = is_neighborhood ? costs_.message(detail.received)
                               : costs_.collective(part_of(trace_, protocol_, rank_, operation));
    longest_cost_ = std::max(longest_cost_, cost);

    const auto add_rank = [&](RankId rank) {
        const std::uint32_t member = protocol_.member_of(collective.comm, rank);
        add_members(collective, member, member + 1, cost);
    };
    const std::uint32_t split = trace_.communicators[collective.comm].first_group;
    if (is_neighborhood) {
        std::ranges::for_each(in_neighbors_of(trace_.ranks[rank_], operation), add_rank);
    } else if (kind == broadcast || kind == scatter || kind == scatterv) {
        if (operation.peer != rank_ && operation.peer != no_rank)
            add_rank(operation.peer);
    } else if ((kind == reduce || kind == gather || kind == gatherv) && operation.peer != rank_) {
        return cost;
    } else if (kind == scan || kind == exscan) {
        add_members(collective, 0, protocol_.member_of(collective.comm, rank_), cost);
    } else if (split != 0 && kind != create_handle) {
        const bool is_first = protocol_.member_of(collective.comm, rank_) < split;
        add_members(collective, is_first ? split : 0, is_first ? collective.size : split, cost);
    } else if (protocol_.knows_all_arrivals(operation.match) &&
               collective.last_arrival <= step_->recorded.end) {
        ready_ = std::max(ready_, collective.last_arrival);
        needs_->push_back({Dependency::all_members, operation.match, 0, cost});
    } else {
        add_members(collective, 0, collective.size, cost);
    }
    return cost;
}

void Needs::add_operation(OperationId id)
{
    const Rank &rank = trace_.ranks[rank_];
    const Operation &operation = rank.operations[id];
    if (!has_known_end(operation))
        return;
    Time cost = 0;
    if (operation.is_message())
        cost = add_message(operation);
    else if (operation.kind == OperationKind::collective)
        cost = add_collective(operation);
    else if (operation.kind < OperationKind::read)
        cost = costs_.message(operation.bytes);
    else
        is_opaque_ = true;
    const std::uint8_t flags = trace_.threads[step_->call.thread].calls.flags[step_->call.call];
    if (travels_as_packets(operation) && (flags & call_outside) == 0)
        needs_->push_back({Dependency::packets, static_cast<std::uint32_t>(rank_), id, 0});

    const CallRef start = start_of(rank, operation);
    if (start == step_->call) {
        own_cost_ = std::max(own_cost_, cost);
        in_background_ = false;
    } else if (start.thread != step_->call.thread || cost > 0) {
        add_moment(start, cost);
    } else if (in_background_ && start.call < step_->call.call) {
        needs_->push_back({Dependency::moment, start.thread, exit_moment(start.call), 0});
    }
}

bool Needs::keeps_recorded_cost() const
{
    const Calls &calls = trace_.threads[step_->call.thread].calls;
    if (what_if_.network == NetworkKind::recorded || is_opaque_ ||
        (calls.flags[step_->call.call] & (call_io | call_outside)) != 0)
        return true;
    if (step_->starts_operations || !step_->completions.empty() || step_->probed != none)
        return false;
    // What is left works on this rank alone, or waits for something that the trace does not name.
    return what_if_.network != NetworkKind::ideal ||
           (calls.flags[step_->call.call] & call_failed_poll) == 0;
}

Time Needs::gather(const Step &step, std::vector<Dependency> &needs)
{
    const std::size_t first = needs.size();
    step_ = &step;
    needs_ = &needs;
    rank_ = trace_.threads[step.call.thread].rank;
    ready_ = step.recorded.begin;
    own_cost_ = longest_cost_ = 0;
    is_opaque_ = false;
    const bool has_progress =
        what_if_.full_progress ||
        (what_if_.progress_place != none && what_if_.progress_place == place_of(trace_, step.call));
    in_background_ = has_progress && !step.completions.empty();

    for (const OperationId id : step.completions)
        add_operation(id);
    if (step.probed != none)
        if (const Operation &receive = trace_.ranks[rank_].operations[step.probed];
            receive.match != none)
            add_arrival(partner_of(receive), costs_.message(0));
    if (step.stall) {
        if (has_progress || what_if_.network == NetworkKind::ideal ||
            what_if_.network == NetworkKind::packets)
            ready_ = std::max(ready_, step.stall->end);
        else
            add_moment(cause_call(trace_, *step.stall), longest_cost_);
    }

    const auto &free_calls = what_if_.free_calls;
    const bool is_free = !free_calls.empty() && free_calls[step.call.thread][step.call.call];
    if (!is_free && !keeps_recorded_cost())
        return own_cost_;
    const Time cost = is_free ? 0 : step.recorded.end - ready_;
    for (Dependency &need : std::span(needs).subspan(first))
        need.delay = cost;
    return in_background_ && !is_opaque_ && needs.size() > first ? 0 : cost;
}

} // namespace tlog

#include "analysis/overlap/groups.h"

#include "analysis/model/lookup.h"
#include "analysis/overlap/reference_file.h"

#include <algorithm>

namespace tlog
{

namespace
{

// A collective's OTF2_CollectiveOp, or -1 for any message.
int kind_of(const Operation &operation)
{
    if (operation.is_message())
        return -1;
    return operation.has(operation_neighborhood) ? TLOG_NEIGHBORHOOD
                                                 : static_cast<int>(operation.collective);
}

} // namespace

bool is_exchanged(const Trace &trace, const Rank &rank, const Operation &operation)
{
    if (!operation.has(operation_request) || operation.kind > OperationKind::collective ||
        operation.has(operation_cancelled | operation_released))
        return false;
    if (operation.kind == OperationKind::collective)
        return operation.collective < CollectiveKind::create_handle;
    if (operation.kind == OperationKind::send)
        return true;
    // A matched probe is recorded as starting a receive, but no data moves until MPI_Mrecv.
    const Role role = function_of(trace, place_of(trace, start_of(rank, operation))).role;
    return role != Role::probe && role != Role::polling_probe;
}

std::uint64_t signature_term(const Trace &trace, RankId rank, const Operation &operation)
{
    if (operation.is_message())
        return tlog_message_term(operation.kind == OperationKind::send, operation.peer,
                                 operation.bytes);
    std::uint64_t group = 0;
    if (operation.comm != none) {
        const Communicator &comm = trace.communicators[operation.comm];
        if (comm.members.empty())
            group = tlog_group_term(1, rank, rank);
        else if (comm.first_group == 0)
            group = tlog_group_term(comm.members.size(), comm.members.front(), comm.members.back());
    }
    const CollectiveDetail &detail = trace.ranks[rank].collective_details[operation.tag];
    return tlog_collective_term(kind_of(operation), group, group != 0 ? operation.peer : no_rank,
                                detail.sent, detail.received);
}

std::uint64_t signature_of(const Trace &trace, RankId rank, const Group &group)
{
    std::uint64_t signature = 0;
    for (const Operation *operation : group.operations)
        signature += signature_term(trace, rank, *operation);
    return signature;
}

Groups::Groups(const Trace &trace, ThreadId thread)
    : trace_(trace), thread_(trace.threads[thread]), rank_(trace.ranks[thread_.rank])
{
    const auto is_request = [&](OperationId id) {
        return rank_.operations[id].has(operation_request);
    };
    if (std::none_of(thread_.completions.begin(), thread_.completions.end(), is_request))
        position_ = thread_.completions.size();
}

bool Groups::next()
{
    const auto is_cut = [](const Operation *operation) {
        return operation->has(operation_start_unknown | operation_end_unknown);
    };
    do {
        gather();
        if (group_.operations.empty())
            return false;
        take_answers();
    } while (std::any_of(group_.operations.begin(), group_.operations.end(), is_cut));
    return true;
}

void Groups::gather()
{
    group_.operations.clear();
    group_.between_ending_calls = 0;
    for (; position_ < thread_.completions.size(); ++position_) {
        const Operation &operation = rank_.operations[thread_.completions[position_]];
        const bool begun = !group_.operations.empty();
        if (!is_exchanged(trace_, rank_, operation)) {
            if (operation.has(operation_request))
                continue;
            if (begun)
                return;
            remember_send(operation);
            continue;
        }
        if (!begun)
            group_.first_ending_call = operation.end;
        else if (operation.end != group_.last_ending_call && !continues(operation))
            return;
        group_.last_ending_call = operation.end;
        group_.operations.push_back(&operation);
    }
}

// Whether it is like the request before it, and only waits and tests lead up to its end, each
// straight after the other.
bool Groups::continues(const Operation &operation)
{
    // The exchanges must be those that the trace's reference runs repeated.
    const bool joins_any_kind = trace_.references && trace_.references->version == 1;
    if (!joins_any_kind && kind_of(operation) != kind_of(*group_.operations.back()))
        return false;
    const Calls &calls = thread_.calls;
    Time between = 0;
    for (CallId next = group_.last_ending_call + 1; next <= operation.end; ++next) {
        const Time gap = calls.enter[next] - calls.leave[next - 1];
        const Role role = function_of(trace_, calls.place[next]).role;
        if (gap > TLOG_SAME_EXCHANGE_NS || (role != Role::wait && role != Role::test))
            return false;
        between += gap;
    }
    group_.between_ending_calls += between;
    return true;
}

void Groups::remember_send(const Operation &operation)
{
    if (operation.kind != OperationKind::send || operation.has(operation_start_unknown))
        return;
    const auto shares_call = [&](std::size_t other) {
        return other < thread_.completions.size() &&
               rank_.operations[thread_.completions[other]].end == operation.end;
    };
    if (shares_call(position_ - 1) || shares_call(position_ + 1)) // MPI_Sendrecv
        return;
    if (recent_sends_.size() == TLOG_RECENT_SENDS)
        recent_sends_.pop_front();
    recent_sends_.push_back(&operation);
}

tlog_envelope Groups::envelope_of(const Operation &operation) const
{
    const bool local = operation.start_thread == thread_.number;
    // Calls order the starts of one thread even where a coarse clock does not.
    const CallId order =
        local ? operation.start
              : thread_.calls.first_ending_after(arrival_of(trace_, rank_, operation));
    return {2 * std::uint64_t{order} + (local ? 1 : 0), operation.bytes, operation.comm,
            operation.peer, operation.tag};
}

void Groups::take_answers()
{
    if (recent_sends_.empty())
        return;
    std::ptrdiff_t missing = 0;
    std::uint64_t first_posted = UINT64_MAX;
    for (const Operation *operation : group_.operations) {
        missing -= operation->kind == OperationKind::send ? 1 : 0;
        if (operation->kind == OperationKind::receive) {
            ++missing;
            first_posted = std::min(first_posted, envelope_of(*operation).order);
        }
    }
    const auto answers = [&](const Operation &send, int round) {
        const tlog_envelope sent = envelope_of(send);
        return std::any_of(group_.operations.begin(), group_.operations.end(), [&](auto *other) {
            const tlog_envelope received = envelope_of(*other);
            return other->kind == OperationKind::receive && tlog_answers(&sent, &received, round);
        });
    };
    for (int round = 0; round < TLOG_ANSWER_ROUNDS && missing > 0; ++round) {
        auto send = recent_sends_.end();
        while (send != recent_sends_.begin() && envelope_of(*send[-1]).order > first_posted)
            --send;
        while (send != recent_sends_.end() && missing > 0) {
            if (!answers(**send, round)) {
                ++send;
                continue;
            }
            group_.operations.push_back(*send);
            send = recent_sends_.erase(send);
            --missing;
        }
    }
}

} // namespace tlog

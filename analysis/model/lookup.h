// Ways from one part of a trace to another. Those that search take O(log n).
#pragma once

#include "analysis/model/trace.h"

#include <span>
#include <string_view>

namespace tlog
{

inline const Function &function_of(const Trace &trace, PlaceId place)
{
    return trace.functions[trace.places[place].function];
}

inline PlaceId place_of(const Trace &trace, CallRef call)
{
    return trace.threads[call.thread].calls.place[call.call];
}

inline Time enter_of(const Trace &trace, CallRef call)
{
    return trace.threads[call.thread].calls.enter[call.call];
}

inline Time leave_of(const Trace &trace, CallRef call)
{
    return trace.threads[call.thread].calls.leave[call.call];
}

inline const Operation &operation_of(const Trace &trace, OperationRef ref)
{
    return trace.ranks[ref.rank].operations[ref.operation];
}

inline CallRef start_of(const Rank &rank, const Operation &operation)
{
    return {rank.first_thread + operation.start_thread, operation.start};
}

// False if the operation never ended.
inline CallRef end_of(const Rank &rank, const Operation &operation)
{
    return {rank.first_thread + operation.end_thread, operation.end};
}

inline Time arrival_of(const Trace &trace, const Rank &rank, const Operation &operation)
{
    return enter_of(trace, start_of(rank, operation));
}

// The other side of a message; false if it has none.
inline OperationRef partner_of(const Operation &operation)
{
    return operation.is_message() ? OperationRef{operation.peer, operation.match} : OperationRef{};
}

// A collective's operations, in the order of its communicator; none for a missing member.
// Collectives on MPI_COMM_SELF have no Collective, and their `match` is none.
inline std::span<const OperationId> members_of(const Trace &trace, const Collective &collective)
{
    return {trace.collective_members.data() + collective.first_member, collective.size};
}

inline OperationRef member_of(const Trace &trace, const Collective &collective, std::uint32_t index)
{
    return {trace.communicators[collective.comm].members[index],
            members_of(trace, collective)[index]};
}

struct OperationRange {
    OperationId begin;
    OperationId end;
};

OperationRange started_by(const Trace &trace, CallRef call);
std::span<const OperationId> completed_by(const Trace &trace, CallRef call);
std::uint64_t bytes_of(const Trace &trace, CallRef call); // of the operations that it started

// The waits that overlap a call; for a failed poll, that of the call which its run leads up to.
std::span<const Wait> waits_of(const Thread &thread, CallId call);
Time waiting_in(const Thread &thread, CallId call); // within the call, without interludes
CallRef cause_call(const Trace &trace, const Wait &wait);

const Polls *polls_of(const Thread &thread, CallId call); // null unless it is a failed poll
std::uint64_t failed_tests_of(const Trace &trace, OperationRef request); // scans its lifetime

// Where the run of back-to-back failed polls that leads up to a call begins; else its entry.
Time start_of_polling(const Thread &thread, CallId call);

// The label of a place's site; empty if it is unknown.
std::string_view site_label(const Trace &trace, PlaceId place);
FunctionId find_region(const Trace &trace, std::string_view name); // or none

// These names are stable, for JSON: "late_sender".
const char *name_of(State state);
const char *name_of(WaitKind kind);
const char *name_of(OperationKind kind);
const char *name_of(CollectiveKind kind);
const char *name_of(RunState state);
const char *name_of(NoLine reason);
constexpr std::size_t no_line_count = static_cast<std::size_t>(NoLine::c_library) + 1;

inline bool is_inferred(WaitKind kind)
{
    return kind >= WaitKind::late_receiver_inferred;
}

} // namespace tlog

// Sends, receives, collectives, one-sided transfers and I/O, blocking or not.
#pragma once

#include "analysis/model/types.h"

#include <vector>

namespace tlog
{

enum class OperationKind : std::uint8_t {
    send,
    receive,
    collective,
    put,
    get,
    atomic,
    read,
    write,
};

// Up to `destroy_handle`, the numbers are those of OTF2_CollectiveOp.
enum class CollectiveKind : std::uint8_t {
    barrier,
    broadcast,
    gather,
    gatherv,
    scatter,
    scatterv,
    allgather,
    allgatherv,
    alltoall,
    alltoallv,
    alltoallw,
    allreduce,
    reduce,
    reduce_scatter,
    scan,
    exscan,
    reduce_scatter_block,
    create_handle,
    destroy_handle,
    fence,
    unknown,
};

enum OperationFlag : std::uint16_t {
    operation_request = 1,       // non-blocking or persistent; else `start` and `end` are one call
    operation_cancelled = 2,     // has no match
    operation_released = 4,      // freed while active: the true end is unknown
    operation_start_unknown = 8, // not recorded, or while paused: `start` only stands in for it
    operation_end_unknown = 16,  // likewise
    operation_neighborhood = 32, // a collective: see in_neighbors_of()
    operation_wildcard = 64,     // a receive posted for any source or tag
    operation_unmatched = 128,   // its partner should be in the trace, and is not
};

// One rank's side of a transfer. Each MPI_Start of a persistent request is one operation.
struct Operation {
    std::uint64_t bytes = 0; // for a collective, sent plus received
    CallId start = none;     // always valid; the operation arrives at this call's entry
    CallId end = none;       // the call that completed it; none if none did
    CommId comm = none;
    RankId peer = no_rank; // or the root, as a world rank
    // A message's tag. For a collective, its index in Rank::collective_details.
    std::int32_t tag = any_tag;
    // A message's other side in ranks[peer].operations, or an index in Trace::collectives, or none.
    std::uint32_t match = none;
    std::uint16_t start_thread = 0; // Thread::number
    std::uint16_t end_thread = 0;
    OperationKind kind = OperationKind::send;
    CollectiveKind collective = CollectiveKind::unknown;
    std::uint16_t flags = 0; // OperationFlag

    bool has(unsigned flag) const { return (flags & flag) != 0; }
    bool is_message() const { return kind <= OperationKind::receive; }
};
static_assert(sizeof(Operation) == 40);

// Shared by many collective operations of a rank that agree in it.
struct CollectiveDetail {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint32_t neighborhood = none; // see in_neighbors_of()
};

// One collective across its ranks: see members_of().
struct Collective {
    std::uint64_t first_member = 0; // in Trace::collective_members
    CommId comm = none;
    std::uint32_t size = 0;
    std::uint32_t last = none;   // the member that arrived last, of those whose arrival is known
    ThreadId last_thread = none; // that member's thread
    Time last_arrival = distant_past;
    CollectiveKind kind = CollectiveKind::unknown;
    bool complete = true; // every member is in the trace
};

// A call that never returned.
struct OpenCall {
    CallRef call;
    CommId comm = none;
    RankId peer = no_rank; // or the root
    std::int32_t tag = any_tag;
    // Its own send, receive or collective, or the requests that it waits for. Their `end` is none,
    // and they are matched like any other.
    std::vector<OperationId> operations;
};

} // namespace tlog

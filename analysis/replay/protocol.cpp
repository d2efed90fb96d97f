#include "analysis/replay/protocol.h"

#include "analysis/base/parallel.h"
#include "analysis/match/clocks.h"

#include <algorithm>

namespace tlog
{
namespace
{

// A small send that blocks this long until its receive is posted has run out of buffers.
constexpr Time evident_blocking = 20'000;

SendMode mode_of(const Trace &trace, const Rank &rank, const Operation &send)
{
    return function_of(trace, place_of(trace, start_of(rank, send))).send_mode;
}

Time posting_of(const Trace &trace, const Operation &send)
{
    return arrival_of(trace, trace.ranks[send.peer], operation_of(trace, partner_of(send)));
}

bool was_eager(const Trace &trace, const Rank &rank, const Operation &send)
{
    return has_known_end(send) && is_paired(trace, send) &&
           mode_of(trace, rank, send) == SendMode::standard &&
           leave_of(trace, end_of(rank, send)) < posting_of(trace, send);
}

Column<Spin> find_spins(const Trace &trace, const Thread &thread)
{
    const Calls &calls = thread.calls;
    Column<Spin> spins;
    for (CallId call = 1; call < calls.size(); ++call) {
        if ((calls.flags[call - 1] & call_failed_poll) == 0 ||
            (calls.flags[call] & call_failed_poll) != 0)
            continue;
        const Role role = function_of(trace, calls.place[call]).role;
        if (role != Role::test && role != Role::polling_probe)
            continue;
        const Time begin = start_of_polling(thread, call);
        CallId first = call;
        while (first > 0 && (calls.flags[first - 1] & call_failed_poll) != 0 &&
               calls.enter[first - 1] >= begin)
            --first;
        if (first < call)
            spins.push_back({first, call});
    }
    return spins;
}

} // namespace

Protocol::Protocol(const Trace &trace)
    : trace_(trace), members_(trace), spins_(trace.threads.size())
{
    std::vector<std::uint64_t> limits(worker_count(), eager_limit_);
    std::vector<Column<std::uint32_t>> unknown(worker_count());
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t worker) {
        const Thread &thread = trace.threads[id];
        const Rank &rank = trace.ranks[thread.rank];
        spins_[id] = find_spins(trace, thread);
        for (OperationId index = thread.first_operation; index < thread.end_operation; ++index) {
            const Operation &operation = rank.operations[index];
            if (operation.kind == OperationKind::collective && !has_known_start(operation))
                unknown[worker].push_back(operation.match);
            if (operation.kind == OperationKind::send && operation.bytes > limits[worker] &&
                was_eager(trace, rank, operation))
                limits[worker] = operation.bytes;
        }
    });
    eager_limit_ = std::ranges::max(limits);
    for (const Column<std::uint32_t> &part : unknown)
        with_unknown_arrival_.insert(with_unknown_arrival_.end(), part.begin(), part.end());
    std::ranges::sort(with_unknown_arrival_);
}

bool Protocol::knows_all_arrivals(std::uint32_t collective) const
{
    return trace_.collectives[collective].complete &&
           !std::ranges::binary_search(with_unknown_arrival_, collective);
}

bool Protocol::is_rendezvous(const Rank &rank, const Operation &send,
                             std::uint64_t eager_limit) const
{
    const SendMode mode = mode_of(trace_, rank, send);
    if (mode == SendMode::buffered || !has_known_end(send))
        return false;
    const CallRef end = end_of(rank, send);
    const Time enter = entry_of(end), leave = leave_of(trace_, end);
    const bool must_wait = mode == SendMode::synchronous || send.bytes > eager_limit;
    // Only a call that completes nothing else shows that it was this send which blocked.
    if (!must_wait && (leave - enter < evident_blocking || completed_by(trace_, end).size() > 1))
        return false;
    // Requiring an order that the recorded run did not keep could create a deadlock.
    const Time posted = posting_of(trace_, send);
    return posted <= leave && (must_wait || posted - enter >= evident_blocking);
}

Time Protocol::entry_of(CallRef call) const
{
    const Column<Spin> &spins = spins_[call.thread];
    const Calls &calls = trace_.threads[call.thread].calls;
    if (!spins.empty() && call.call > 0 && (calls.flags[call.call - 1] & call_failed_poll) != 0)
        if (const auto spin = std::ranges::lower_bound(spins, call.call, {}, &Spin::last);
            spin != spins.end() && spin->first <= call.call)
            return calls.enter[spin->first];
    return calls.enter[call.call];
}

} // namespace tlog

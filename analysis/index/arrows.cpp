#include "analysis/index/arrows.h"

#include "analysis/model/lookup.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <algorithm>
#include <atomic>
#include <bit>

namespace tlog::index
{
namespace
{

bool has_target(const Operation &operation)
{
    return operation.kind >= OperationKind::put && operation.kind <= OperationKind::atomic &&
           operation.peer != no_rank;
}

Arrow one_sided_arrow(const Trace &trace, RankId rank, const Operation &operation)
{
    const CallRef origin = start_of(trace.ranks[rank], operation);
    const CallRef target{trace.ranks[operation.peer].first_thread, none};
    const bool fetches = operation.kind == OperationKind::get;
    return {fetches ? target : origin, fetches ? origin : target, enter_of(trace, origin),
            leave_of(trace, origin)};
}

std::vector<std::size_t> first_blocks(const Trace &trace)
{
    std::vector<std::size_t> first = {0};
    for (const Rank &rank : trace.ranks)
        first.push_back(first.back() + rank.operations.size() / 64 + 1);
    return first;
}

} // namespace

std::optional<Arrow> arrow_of(const Trace &trace, OperationRef side)
{
    const Operation &operation = operation_of(trace, side);
    if (has_target(operation))
        return one_sided_arrow(trace, side.rank, operation);
    const OperationRef other = partner_of(operation);
    if (!other)
        return {};
    const bool sends = operation.kind == OperationKind::send;
    const OperationRef from = sends ? side : other;
    const OperationRef to = sends ? other : side;
    const CallRef send = start_of(trace.ranks[from.rank], operation_of(trace, from));
    const CallRef receive = end_of(trace.ranks[to.rank], operation_of(trace, to));
    if (!receive)
        return {};
    return Arrow{send, receive, enter_of(trace, send), leave_of(trace, receive)};
}

ArrowIndex::Sends ArrowIndex::find_sends(const Trace &trace)
{
    const IdRange<RankId> own = own_ranks(trace);
    const std::vector<std::size_t> first = first_blocks(trace);
    Scratch<Block> all(first[own.end] - first[own.begin]);
    std::atomic<std::uint64_t> one_sided = 0;
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        const auto &operations = trace.ranks[rank].operations;
        Block *const blocks = &all[first[rank] - first[own.begin]];
        std::uint64_t targeted = 0;
        for (std::size_t id = 0; id < operations.size(); ++id) {
            const Operation &operation = operations[id];
            targeted += has_target(operation) ? 1 : 0;
            if (operation.kind == OperationKind::send ? operation.match != none
                                                      : has_target(operation))
                blocks[id / 64].sends |= std::uint64_t{1} << id % 64;
        }
        one_sided += targeted;
        for (std::size_t block = 1; block <= operations.size() / 64; ++block)
            blocks[block].before =
                blocks[block - 1].before + std::popcount(blocks[block - 1].sends);
    });
    return {concatenate(trace, std::move(all)), all_sum(trace, one_sided.load()) > 0};
}

ArrowIndex::ArrowIndex(const Trace &trace, Sends sends)
    : trace_(trace), sends_(std::move(sends)), first_block_(first_blocks(trace))
{
}

std::uint32_t ArrowIndex::sends_before(ThreadId id, Time time) const
{
    const Thread &thread = trace_.threads[id];
    const auto &enter = thread.calls.enter;
    const auto call = std::lower_bound(enter.begin(), enter.end(), time) - enter.begin();
    const Operation *operations = trace_.ranks[thread.rank].operations.data();
    const auto first =
        std::partition_point(operations + thread.first_operation, operations + thread.end_operation,
                             [call](const Operation &o) { return o.start < call; }) -
        operations;
    const Block &block = sends_.blocks[first_block_[thread.rank] + first / 64];
    return block.before + std::popcount(block.sends & ((std::uint64_t{1} << first % 64) - 1));
}

OperationId ArrowIndex::nth_send(RankId rank, std::uint32_t ordinal) const
{
    const std::span<const Block> blocks(&sends_.blocks[first_block_[rank]],
                                        first_block_[rank + 1] - first_block_[rank]);
    const auto block = std::partition_point(blocks.begin(), blocks.end(),
                                            [&](const Block &b) { return b.before <= ordinal; }) -
                       1;
    std::uint64_t sends = block->sends;
    for (std::uint32_t skipped = block->before; skipped < ordinal; ++skipped)
        sends &= sends - 1;
    return static_cast<OperationId>((block - blocks.begin()) * 64 + std::countr_zero(sends));
}

// Those that find() did not meet at their senders.
void ArrowIndex::add_incoming(ThreadId id, const std::vector<bool> &listed, Interval range,
                              std::size_t most, std::vector<Arrow> &arrows) const
{
    const Thread &thread = trace_.threads[id];
    const auto &operations = trace_.ranks[thread.rank].operations;
    const CallId first = thread.calls.first_ending_after(range.begin);
    auto completion = std::partition_point(thread.completions.begin(), thread.completions.end(),
                                           [&](auto o) { return operations[o].end < first; });
    // A view full of collectives must not be read to its end.
    for (std::size_t looked = 0; completion != thread.completions.end() && looked < 4 * most;
         ++completion, ++looked) {
        const Operation &operation = operations[*completion];
        if (thread.calls.enter[operation.end] >= range.end)
            return;
        if (operation.kind != OperationKind::receive)
            continue;
        const auto arrow = arrow_of(trace_, {thread.rank, *completion});
        if (arrow && (arrow->begin < range.begin || !listed[operation.peer]))
            arrows.push_back(*arrow);
    }
}

Arrows ArrowIndex::find(const std::vector<RankId> &ranks, Interval range, std::size_t most,
                        std::size_t sample) const
{
    struct Started {
        ThreadId thread;
        std::uint32_t first;
        std::uint32_t last;
    };
    Arrows found;
    std::vector<Started> by_thread;
    std::vector<bool> listed(trace_.ranks.size());
    for (const RankId id : ranks) {
        listed[id] = true;
        const Rank &rank = trace_.ranks[id];
        for (ThreadId t = rank.first_thread; t < rank.first_thread + rank.thread_count; ++t) {
            by_thread.push_back({t, sends_before(t, range.begin), sends_before(t, range.end)});
            found.sent += by_thread.back().last - by_thread.back().first;
        }
    }

    found.thinned = found.sent > most;
    // An odd stride does not fall in step with a loop that sends two or four messages a turn.
    const std::uint64_t stride = found.thinned ? std::bit_ceil(found.sent / sample) + 1 : 1;
    for (const Started &sends : by_thread) {
        const RankId rank = trace_.threads[sends.thread].rank;
        constexpr std::uint64_t golden = 0x9e3779b9;
        const std::uint64_t phase = (sends.thread * golden & 0xffffffff) * stride >> 32;
        std::uint64_t ordinal = sends.first + (phase + stride - sends.first % stride) % stride;
        for (; ordinal < sends.last; ordinal += stride)
            if (const auto arrow = arrow_of(trace_, {rank, nth_send(rank, ordinal)}))
                found.arrows.push_back(*arrow);
        if (!found.thinned && found.arrows.size() < 2 * most)
            add_incoming(sends.thread, listed, range, most, found.arrows);
    }
    return found;
}

} // namespace tlog::index

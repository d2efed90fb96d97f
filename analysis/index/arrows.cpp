#include "analysis/index/arrows.h"

#include "analysis/model/lookup.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"
#include "analysis/wording/input.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <stdexcept>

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
        first.push_back(first.back() + blocks_for(rank.operations.size()));
    return first;
}

// The waiting in a call that ended because the other side of its message came.
Time waiting_for(const Trace &trace, CallRef call, CallRef other)
{
    if (!call)
        return 0;
    const Thread &thread = trace.threads[call.thread];
    for (const Wait &wait : waits_of(thread, call.call))
        if (wait.cause == other.thread && cause_call(trace, wait) == other)
            return wait.end - wait.begin;
    return 0;
}

// The receiver's for a late send, or the sender's for a late receive.
Time waiting_ended_by(const Trace &trace, OperationRef send)
{
    const Operation &sent = operation_of(trace, send);
    const Operation &received = operation_of(trace, partner_of(sent));
    const Rank &sender = trace.ranks[send.rank], &receiver = trace.ranks[sent.peer];
    return std::max(waiting_for(trace, end_of(receiver, received), start_of(sender, sent)),
                    waiting_for(trace, end_of(sender, sent), start_of(receiver, received)));
}

std::optional<std::uint64_t> read_whole(std::string_view text, bool is_size)
{
    const auto amount = wording::read_amount(text);
    if (!amount || (!is_size && !amount->unit.empty()))
        return {};
    double number = amount->number;
    std::string_view unit = amount->unit;
    if (const std::size_t prefix = std::string_view("KMGkmg").find(unit.substr(0, 1));
        !unit.empty() && prefix != std::string_view::npos) {
        number *= std::pow(1024.0, static_cast<double>(prefix % 3 + 1));
        unit.remove_prefix(unit.substr(1) == "iB" ? 2 : 1);
    }
    if ((!unit.empty() && unit != "B") || number >= 1e19 ||
        (!is_size && number != std::floor(number)))
        return {};
    return static_cast<std::uint64_t>(number);
}

// "0-3, 8, 16-", where either end of a range may be left out.
auto read_ranges(std::string_view text, bool is_size)
{
    const auto read = [&](std::string_view end, std::optional<std::uint64_t> if_blank) {
        const bool is_blank = end.find_first_not_of(' ') == std::string_view::npos;
        if (const auto number = is_blank ? if_blank : read_whole(end, is_size))
            return *number;
        throw std::invalid_argument(is_size ? "give sizes as in 8, 1KiB- or 4KiB-1MiB"
                                            : "give tags as in 0-3,8");
    };
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    while (!text.empty()) {
        const std::string_view range = text.substr(0, text.find(','));
        text.remove_prefix(std::min(range.size() + 1, text.size()));
        const std::size_t dash = range.find('-');
        if (dash == std::string_view::npos)
            ranges.emplace_back(read(range, {}), read(range, {}));
        else
            ranges.emplace_back(read(range.substr(0, dash), 0),
                                read(range.substr(dash + 1), UINT64_MAX));
        if (ranges.back().first > ranges.back().second)
            throw std::invalid_argument("a range must not run backwards");
    }
    return ranges;
}

} // namespace

ArrowFilter::ArrowFilter(const Trace &trace, const Conditions &conditions) : trace_(trace)
{
    for (const auto &[name, text] : conditions) {
        if (name == "from" || name == "to")
            (name == "from" ? from_ : to_) = wording::read_ranks(text, trace.ranks.size());
        else if (name == "size" || name == "tag")
            (name == "size" ? sizes_ : tags_) = read_ranges(text, name == "size");
        else if (name == "wait")
            least_wait_ = wording::read_time(text);
        else
            throw std::invalid_argument("messages are filtered by from, to, size, tag and wait");
        if (name == "wait" && !least_wait_)
            throw std::invalid_argument("give the waiting as in 20us or 1.5ms");
    }
}

bool ArrowFilter::passes(OperationRef start) const
{
    const auto among = [](const std::vector<RankId> &ranks, RankId rank) {
        return ranks.empty() || std::ranges::binary_search(ranks, rank);
    };
    const auto within = [](const Ranges &ranges, std::uint64_t value) {
        return ranges.empty() || std::ranges::any_of(ranges, [&](const auto &range) {
                   return value >= range.first && value <= range.second;
               });
    };
    const Operation &operation = operation_of(trace_, start);
    const bool fetches = operation.kind == OperationKind::get;
    if (!among(fetches ? to_ : from_, start.rank) ||
        !among(fetches ? from_ : to_, operation.peer) || !within(sizes_, operation.bytes))
        return false;
    if (!operation.is_message())
        return tags_.empty() && !least_wait_;
    return within(tags_, operation.tag) &&
           (!least_wait_ || waiting_ended_by(trace_, start) >= std::max<Time>(*least_wait_, 1));
}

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

ArrowIndex::Sends ArrowIndex::find_sends(const Trace &trace,
                                         const std::function<bool(OperationRef)> &passes)
{
    const IdRange<RankId> own = own_ranks(trace);
    const std::vector<std::size_t> first = first_blocks(trace);
    Scratch<SubsetBlock> all(first[own.end] - first[own.begin]);
    std::atomic<std::uint64_t> one_sided = 0;
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        const auto &operations = trace.ranks[rank].operations;
        const std::span blocks(&all[first[rank] - first[own.begin]], blocks_for(operations.size()));
        std::uint64_t targeted = 0;
        for (std::size_t id = 0; id < operations.size(); ++id) {
            const Operation &operation = operations[id];
            targeted += has_target(operation) ? 1 : 0;
            const bool starts_arrow = operation.kind == OperationKind::send
                                          ? operation.match != none
                                          : has_target(operation);
            if (starts_arrow && (!passes || passes({rank, id})))
                add_member(blocks, id);
        }
        one_sided += targeted;
        count_members(blocks);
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
    return sends_of(thread.rank).count_before(first);
}

Subset ArrowIndex::sends_of(RankId rank) const
{
    return Subset(
        {&sends_.blocks[first_block_[rank]], first_block_[rank + 1] - first_block_[rank]});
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
        if (arrow && (arrow->begin < range.begin || !listed[operation.peer]) &&
            sends_of(operation.peer).has(operation.match))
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
            if (const auto arrow = arrow_of(trace_, {rank, sends_of(rank).nth(ordinal)}))
                found.arrows.push_back(*arrow);
        if (!found.thinned && found.arrows.size() < 2 * most)
            add_incoming(sends.thread, listed, range, most, found.arrows);
    }
    return found;
}

} // namespace tlog::index

// MPI keeps the order within a channel, so its n-th send meets its n-th receive.
#include "analysis/match/channels.h"

#include "analysis/base/parallel.h"
#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{
namespace
{

// The sends of one rank to another, in order, linked through Operation::match.
struct Stream {
    RankId peer;
    OperationId first;
    OperationId last;
};

// The receives of a channel that no send has met yet, linked likewise.
struct Queue {
    OperationId first = none;
    OperationId last = none;
    std::uint64_t sends = 0; // that have been handled
    std::uint64_t receives = 0;
};

std::vector<Stream> link_sends(Rank &rank, const RankChannels &channels, Counters &counters)
{
    std::vector<Stream> streams;
    FlatMap<std::uint64_t, std::uint32_t> by_peer;
    for (std::size_t index = 0; index < rank.operations.size(); ++index) {
        const OperationId id = channels.at(index);
        Operation &send = rank.operations[id];
        if (send.kind != OperationKind::send || send.has(operation_cancelled))
            continue;
        if (!is_matchable(send)) {
            // A request that was never started has its own counter.
            send.flags |= operation_unmatched;
            counters[Counter::unmatched_sends] += send.has(operation_start_unknown) ? 0 : 1;
            continue;
        }
        const std::uint32_t stream =
            by_peer.at(send.peer, static_cast<std::uint32_t>(streams.size()));
        if (stream == streams.size())
            streams.push_back({send.peer, id, id});
        else
            rank.operations[std::exchange(streams[stream].last, id)].match = id;
    }
    return streams;
}

// Matches all that one rank receives. Of other ranks it changes only the sends to this one.
class Receiver
{
public:
    Receiver(Trace &trace, const std::vector<RankChannels> &channels, RankId rank,
             Counters &counters)
        : trace_(trace), channels_(channels), own_(channels[rank]), rank_(rank),
          receives_(trace.ranks[rank].operations), counters_(counters)
    {
        for (std::size_t index = 0; index < receives_.size(); ++index) {
            const OperationId id = own_.at(index);
            if (receives_[id].kind != OperationKind::receive)
                continue;
            if (!is_matchable(receives_[id])) {
                if (receives_[id].end != none &&
                    !receives_[id].has(operation_cancelled | operation_released))
                    give_up(receives_[id]);
                continue;
            }
            Queue &queue = queues_.at(own_.channel_of(receives_[id], id));
            if (queue.first == none)
                queue.first = id;
            else
                receives_[queue.last].match = id;
            queue.last = id;
        }
    }

    void take(const Stream &stream)
    {
        const RankChannels &theirs = channels_[stream.peer];
        for (OperationId id = stream.first; id != none;) {
            Operation &send = trace_.ranks[stream.peer].operations[id];
            const OperationId next = std::exchange(send.match, none);
            Channel channel = theirs.channel_of(send, id);
            channel.peer = stream.peer;
            channel.kind = OperationKind::receive;
            Queue &queue = queues_.at(channel);
            const std::uint64_t position =
                theirs.positions.empty() ? queue.sends++ : theirs.positions[id];

            while (queue.first != none && position_of(queue) < position)
                pop(queue, none);
            if (queue.first != none && position_of(queue) == position) {
                send.match = pop(queue, id);
                ++matched_;
            } else if (position >= own_.totals.get(channel, 0)) {
                send.flags |= operation_unmatched;
                ++counters_[Counter::unmatched_sends];
            }
            id = next;
        }
    }

    std::uint64_t finish()
    {
        queues_.for_each([&](Channel channel, Queue queue) {
            const RankId sender = std::exchange(channel.peer, rank_);
            channel.kind = OperationKind::send;
            const std::uint64_t sent = channels_[sender].totals.get(channel, 0);
            while (queue.first != none) {
                const bool was_skipped = position_of(queue) < sent;
                Operation &receive = receives_[pop(queue, none)];
                if (!was_skipped)
                    give_up(receive);
            }
        });
        return matched_;
    }

private:
    std::uint64_t position_of(const Queue &queue) const
    {
        return own_.positions.empty() ? queue.receives : own_.positions[queue.first];
    }

    OperationId pop(Queue &queue, OperationId send)
    {
        const OperationId id = queue.first;
        queue.first = std::exchange(receives_[id].match, send);
        ++queue.receives;
        return id;
    }

    // A receive that never ended is no message.
    void give_up(Operation &receive)
    {
        receive.flags |= operation_unmatched;
        if (receive.end != none && !receive.has(operation_released))
            ++counters_[Counter::unmatched_receives];
    }

    Trace &trace_;
    const std::vector<RankChannels> &channels_;
    const RankChannels &own_;
    RankId rank_;
    Column<Operation> &receives_;
    Counters &counters_;
    FlatMap<Channel, Queue> queues_;
    std::uint64_t matched_ = 0;
};

// A probe finds the message that the next receive with its envelope takes. Without an envelope,
// that is taken to be the next receive of all.
void match_probes_of(Trace &trace, const Rank &rank, const RankChannels &channels, Thread &thread)
{
    FlatMap<Channel, OperationId> next_by_channel;
    OperationId next_of_all = none;
    std::size_t index = rank.operations.size();
    for (auto probe = thread.probes.rbegin(); probe != thread.probes.rend(); ++probe) {
        for (; index > 0; --index) {
            const OperationId id = channels.at(index - 1);
            const Operation &operation = rank.operations[id];
            if (arrival_of(trace, rank, operation) < thread.calls.leave[probe->call])
                break;
            if (operation.kind == OperationKind::receive && is_matchable(operation)) {
                next_by_channel.at({operation.comm, operation.peer, operation.tag}) = id;
                next_of_all = id;
            }
        }
        if (probe->receive == none)
            probe->receive =
                probe->comm == none
                    ? next_of_all
                    : next_by_channel.get({probe->comm, probe->peer, probe->tag}, none);
        if (probe->receive != none) {
            const Operation &receive = rank.operations[probe->receive];
            *probe = {probe->call, receive.comm, receive.peer, receive.tag, probe->receive};
        }
    }
}

} // namespace

void match_messages(Trace &trace, const std::vector<RankChannels> &channels)
{
    const std::size_t ranks = trace.ranks.size();
    std::vector<std::vector<Stream>> outgoing(ranks);
    std::vector<Counters> counters(ranks);
    parallel_for(ranks, [&](std::size_t rank, std::size_t) {
        outgoing[rank] = link_sends(trace.ranks[rank], channels[rank], counters[rank]);
    });
    std::vector<std::vector<Stream>> incoming(ranks);
    for (RankId sender = 0; sender < std::ssize(outgoing); ++sender)
        for (const Stream &stream : std::exchange(outgoing[sender], {}))
            incoming[stream.peer].push_back({sender, stream.first, stream.last});

    std::vector<std::uint64_t> matched(ranks);
    parallel_for(ranks, [&](std::size_t rank, std::size_t) {
        Receiver receiver(trace, channels, static_cast<RankId>(rank), counters[rank]);
        for (const Stream &stream : incoming[rank])
            receiver.take(stream);
        matched[rank] = receiver.finish();
    });
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        trace.counters += counters[rank];
        trace.matched_messages += matched[rank];
    }
}

void match_probes(Trace &trace, const std::vector<RankChannels> &channels)
{
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t) {
        Thread &thread = trace.threads[id];
        match_probes_of(trace, trace.ranks[thread.rank], channels[thread.rank], thread);
    });
}

} // namespace tlog

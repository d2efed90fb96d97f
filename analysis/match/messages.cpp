// MPI keeps the order within a channel, so its n-th send matches its n-th receive. The process that
// owns the receiver does the matching; other processes send it their sends' envelopes, and get an
// answer for each.
#include "analysis/match/channels.h"

#include "analysis/model/delivery.h"
#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{
namespace
{

// Sends of one rank to another, in order. This process's own are linked through their matches,
// and for the others `first` and `last` count the envelopes.
struct Stream {
    RankId receiver;
    RankId sender;
    std::uint64_t first;
    std::uint64_t last;
};

struct Envelope {
    static constexpr std::uint64_t next = -1;

    OperationRef send;
    Channel channel;               // the sender's
    std::uint64_t position = next; // in the channel
};

struct Answer {
    OperationRef send;
    OperationId receive = none;
    bool is_unmatched = false; // not merely skipped in a pause
};

struct Matches {
    Counters counters;
    std::uint64_t messages = 0;

    void operator+=(const Matches &other)
    {
        counters += other.counters;
        messages += other.messages;
    }
};

Envelope envelope_of(const RankChannels &channels, OperationRef ref, const Operation &send)
{
    return {ref, channels.channel_of(send, ref.operation),
            channels.positions.empty() ? Envelope::next : channels.positions[ref.operation]};
}

void apply(Trace &trace, std::vector<RankChannels> &channels, const Answer &answer)
{
    const auto [rank, send] = answer.send;
    channels[rank].matches[send] = answer.receive;
    if (answer.is_unmatched)
        trace.ranks[rank].operations[send].flags |= operation_unmatched;
}

// The receives of a channel that no send has met yet, linked likewise.
struct Queue {
    OperationId first = none;
    OperationId last = none;
    std::uint64_t sends = 0; // that have been handled
    std::uint64_t receives = 0;
};

constexpr Queue empty_queue;

std::vector<Stream> link_sends(RankId sender, Rank &rank, RankChannels &channels,
                               Counters &counters)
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
            streams.push_back({send.peer, sender, id, id});
        else
            channels.matches[std::exchange(streams[stream].last, id)] = id;
    }
    return streams;
}

// Matches all that one rank receives.
class Receiver
{
public:
    Receiver(Trace &trace, std::vector<RankChannels> &channels, RankId rank, Matches &matches)
        : channels_(channels), own_(channels[rank]), rank_(rank),
          receives_(trace.ranks[rank].operations), matches_(matches)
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
            Queue &queue = queues_.at(own_.channel_of(receives_[id], id), empty_queue);
            if (queue.first == none)
                queue.first = id;
            else
                own_.matches[queue.last] = id;
            queue.last = id;
        }
    }

    Answer take(const Envelope &envelope)
    {
        Channel channel = envelope.channel;
        channel.peer = envelope.send.rank;
        channel.kind = OperationKind::receive;
        Queue &queue = queues_.at(channel, empty_queue);
        const std::uint64_t position =
            envelope.position == Envelope::next ? queue.sends++ : envelope.position;

        while (queue.first != none && position_of(queue) < position)
            pop(queue, none);
        if (queue.first != none && position_of(queue) == position) {
            ++matches_.messages;
            return {envelope.send, pop(queue, envelope.send.operation)};
        }
        const bool is_unmatched = position >= own_.totals.get(channel, 0);
        matches_.counters[Counter::unmatched_sends] += is_unmatched ? 1 : 0;
        return {envelope.send, none, is_unmatched};
    }

    void finish()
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
    }

private:
    std::uint64_t position_of(const Queue &queue) const
    {
        return own_.positions.empty() ? queue.receives : own_.positions[queue.first];
    }

    OperationId pop(Queue &queue, OperationId send)
    {
        const OperationId id = queue.first;
        queue.first = std::exchange(own_.matches[id], send);
        ++queue.receives;
        return id;
    }

    // A receive that never ended is no message.
    void give_up(Operation &receive)
    {
        receive.flags |= operation_unmatched;
        if (receive.end != none && !receive.has(operation_released))
            ++matches_.counters[Counter::unmatched_receives];
    }

    const std::vector<RankChannels> &channels_;
    RankChannels &own_;
    RankId rank_;
    std::span<Operation> receives_;
    Matches &matches_;
    FlatMap<Channel, Queue> queues_;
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

// A receiver must know how many sends a paused sender left out.
void tell_of_skipped_sends(const Trace &trace, std::vector<RankChannels> &channels)
{
    struct Total {
        RankId sender;
        Channel channel;
        std::uint64_t sends;
    };
    Records<Total> totals;
    const IdRange<RankId> own = own_ranks(trace);
    for (RankId rank = own.begin; rank < own.end; ++rank)
        channels[rank].totals.for_each([&](const Channel &channel, std::uint64_t sends) {
            if (channel.kind == OperationKind::send && channel.peer != no_rank &&
                !own.contains(channel.peer))
                totals.of(0).push_back({rank, channel, sends});
        });
    deliver(trace, totals, [&](const Total &total) { return owner_of(trace, total.channel.peer); });
    for (const Total &total : totals.joined())
        channels[total.sender].totals.at(total.channel) = total.sends;
}

// Calls visit(envelope) for each send of a stream of this process's, and unlinks it.
template <class Visit>
void for_each_send(const Trace &trace, RankChannels &channels, const Stream &stream, Visit visit)
{
    for (OperationId id = stream.first; id != none;) {
        const Operation &send = trace.ranks[stream.sender].operations[id];
        const OperationId next = std::exchange(channels.matches[id], none);
        visit(envelope_of(channels, {stream.sender, id}, send));
        id = next;
    }
}

void add_streams(const Column<Envelope> &envelopes, Column<Stream> &streams)
{
    for (std::uint64_t index = 0; index < envelopes.size(); ++index) {
        const RankId receiver = envelopes[index].channel.peer, sender = envelopes[index].send.rank;
        if (index > 0 && streams.back().receiver == receiver && streams.back().sender == sender)
            streams.back().last = index;
        else
            streams.push_back({receiver, sender, index, index});
    }
}

} // namespace

void match_messages(Trace &trace, std::vector<RankChannels> &channels)
{
    const IdRange<RankId> own = own_ranks(trace);
    std::vector<Matches> matches(worker_count());
    Records<Stream> own_streams;
    Records<Envelope> envelopes;
    for_own_ranks(trace, [&](RankId rank, std::size_t worker) {
        channels[rank].matches.assign(trace.ranks[rank].operations.size(), none);
        for (const Stream &stream :
             link_sends(rank, trace.ranks[rank], channels[rank], matches[worker].counters)) {
            if (own.contains(stream.receiver))
                own_streams.of(worker).push_back(stream);
            else
                for_each_send(trace, channels[rank], stream, [&](const Envelope &envelope) {
                    envelopes.of(worker).push_back(envelope);
                });
        }
    });
    tell_of_skipped_sends(trace, channels);
    deliver(trace, envelopes,
            [&](const Envelope &envelope) { return owner_of(trace, envelope.channel.peer); });
    const Column<Envelope> &arrived = envelopes.lists.back();
    Column<Stream> streams = own_streams.joined();
    add_streams(arrived, streams);
    std::ranges::sort(streams, {}, [](const Stream &stream) {
        return std::pair(pair_key(stream.receiver, stream.sender), stream.first);
    });

    Records<Answer> answers;
    for_own_ranks(trace, [&](RankId rank, std::size_t worker) {
        Matches found;
        Receiver receiver(trace, channels, rank, found);
        for (const Stream &stream :
             std::ranges::equal_range(streams, rank, {}, &Stream::receiver)) {
            if (own.contains(stream.sender))
                for_each_send(trace, channels[stream.sender], stream, [&](const Envelope &one) {
                    apply(trace, channels, receiver.take(one));
                });
            else
                for (std::uint64_t index = stream.first; index <= stream.last; ++index)
                    answers.of(worker).push_back(receiver.take(arrived[index]));
        }
        receiver.finish();
        matches[worker] += found;
    });
    deliver(trace, answers,
            [&](const Answer &answer) { return owner_of(trace, answer.send.rank); });
    for (const Answer &answer : answers.lists.back())
        apply(trace, channels, answer);

    Matches all;
    for (const Matches &part : matches)
        all += part;
    all = all_sum(trace, all);
    trace.counters += all.counters;
    trace.matched_messages += all.messages;
}

void match_probes(Trace &trace, const std::vector<RankChannels> &channels)
{
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        Thread &thread = trace.threads[id];
        match_probes_of(trace, trace.ranks[thread.rank], channels[thread.rank], thread);
    });
}

} // namespace tlog

#include "analysis/mesh/network.h"

#include <algorithm>
#include <limits>

namespace tlog::mesh
{

Network::Network(const Shape &shape)
    : links_((shape.check(), shape)), hop_clocks_(shape.hop_clocks()), routers_(shape.nodes())
{
    statistics_.shape = shape;
    statistics_.link_packets.resize(std::size_t{shape.nodes()} * direction_count);
}

void Network::send(Clock at, Node from, Node to, std::uint64_t bytes, std::uint32_t label)
{
    const std::uint64_t packets = bytes == 0 ? 1 : (bytes - 1) / statistics_.shape.packet_bytes + 1;
    at = std::max(at, now_);
    departures_.push({at, statistics_.messages++,
                      messages_.add({at, packets, packets, links_.way(from, to), from, label})});
    statistics_.packets_sent += packets;
}

bool Network::step()
{
    notices_.clear();
    for (; !departures_.empty() && departures_.top().at <= now_; departures_.pop())
        enqueue(departures_.top().message);
    for (const Node node : due_)
        route(node);
    due_.clear();

    constexpr Clock never = std::numeric_limits<Clock>::max();
    const Clock next = std::min(crossings_.empty() ? never : crossings_.front().end,
                                departures_.empty() ? never : departures_.top().at);
    if (next == never)
        return false;
    now_ = next;
    for (; !crossings_.empty() && crossings_.front().end == now_; crossings_.pop_front())
        complete(crossings_.front());
    return true;
}

void Network::enqueue(std::uint32_t message)
{
    const Node node = messages_[message].from;
    Router &router = routers_[node];
    const bool is_first = router.first_message == nothing;
    (is_first ? router.first_message : messages_[router.last_message].next) = message;
    router.last_message = message;
    if (is_first)
        queue_next_packet(node);
}

// A node sends one packet at a time, so the others need not exist yet.
void Network::queue_next_packet(Node node)
{
    const std::uint32_t message = routers_[node].first_message;
    hold(node, {now_, 0, messages_[message].way, {nothing}, message});
}

void Network::leave_node(Node node)
{
    Router &router = routers_[node];
    if (Message &message = messages_[router.first_message]; --message.unsent == 0) {
        notices_.push_back({message.label, false});
        router.first_message = message.next;
    }
    if (router.first_message != nothing)
        queue_next_packet(node);
}

void Network::hold(Node node, const Packet &packet)
{
    std::vector<Packet> &waiting = routers_[node].waiting;
    waiting.push_back(packet);
    for (std::size_t at = waiting.size() - 1;
         at > 0 && waiting[at - 1].ready_since > packet.ready_since; --at)
        std::swap(waiting[at - 1], waiting[at]);
    mark_due(node);
}

void Network::mark_due(Node node)
{
    Router &router = routers_[node];
    if (!router.is_due && !router.waiting.empty()) {
        router.is_due = true;
        due_.push_back(node);
    }
}

void Network::route(Node node)
{
    Router &router = routers_[node];
    router.is_due = false;
    std::size_t kept = 0;
    for (Packet &packet : router.waiting) {
        const std::optional<Hop> hop = links_.choose(node, packet.way, now_);
        if (!hop) {
            router.waiting[kept++] = packet;
            continue;
        }
        if (packet.held.link == nothing)
            packet.left = now_;
        links_.begin_crossing(*hop, packet.way, now_);
        crossings_.push_back({now_ + hop_clocks_, *hop, packet});
    }
    router.waiting.resize(kept);
}

void Network::complete(const Crossing &crossing)
{
    const LinkId link = crossing.hop.link;
    Packet packet = crossing.packet;
    ++statistics_.hops;
    ++statistics_.link_packets[link];
    links_.end_crossing(link, now_);
    mark_due(link / direction_count);
    if (packet.held.link == nothing) {
        leave_node(link / direction_count);
    } else {
        links_.release(packet.held, now_);
        mark_due(packet.held.link / direction_count);
    }
    packet.held = crossing.hop;
    if (packet.way[0].hops || packet.way[1].hops)
        hold(links_.end_of(link), packet);
    else
        deliver(packet);
}

void Network::deliver(const Packet &packet)
{
    links_.release(packet.held, now_);
    Message &message = messages_[packet.message];
    const Latencies one = {1, static_cast<double>(now_ - message.created),
                           static_cast<double>(now_ - packet.left)};
    std::vector<LatencyBin> &bins = statistics_.over_time;
    if (bins.empty() || now_ >= bins.back().begin + bin_clocks)
        bins.push_back({now_ - now_ % bin_clocks, {}});
    bins.back().arrived += one;
    statistics_.arrived += one;
    statistics_.finish = now_;
    if (--message.undelivered == 0) {
        notices_.push_back({message.label, true});
        messages_.remove(packet.message);
    }
}

} // namespace tlog::mesh

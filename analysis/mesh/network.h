// Moves packets, store and forward. A router is looked at only when something changes there.
#pragma once

#include "analysis/mesh/links.h"
#include "analysis/mesh/pool.h"
#include "analysis/mesh/statistics.h"

#include <deque>
#include <queue>
#include <span>

namespace tlog::mesh
{

struct Notice {
    std::uint32_t label;
    bool has_arrived; // else the message's last packet has left its node, which comes first
};

class Network
{
public:
    explicit Network(const Shape &shape);

    // The nodes must differ. A clock in the past means now.
    void send(Clock at, Node from, Node to, std::uint64_t bytes, std::uint32_t label = 0);
    // Goes on to the next clock at which anything happens; false if nothing ever will.
    bool step();

    Clock now() const { return now_; }
    std::span<const Notice> notices() const { return notices_; } // of the last step
    const Statistics &statistics() const { return statistics_; }

private:
    static constexpr std::uint32_t nothing = ~std::uint32_t{0};

    struct Message {
        Clock created = 0;
        std::uint64_t unsent = 0; // packets
        std::uint64_t undelivered = 0;
        Way way;
        Node from = 0;
        std::uint32_t label = 0;
        std::uint32_t next = nothing; // in its node's queue
    };
    struct Packet {
        Clock ready_since =
            0; // when it came to the head of its node's queue; the oldest goes first
        Clock left = 0;
        Way way;
        Hop held = {nothing}; // the buffer that it lies in; none at its first node
        std::uint32_t message = 0;
    };
    struct Crossing {
        Clock end;
        Hop hop;
        Packet packet;
    };
    struct Router {
        std::vector<Packet> waiting; // oldest first
        std::uint32_t first_message = nothing;
        std::uint32_t last_message = nothing;
        bool is_due = false;
    };
    struct Departure {
        Clock at;
        std::uint64_t order;
        std::uint32_t message;

        auto operator<=>(const Departure &) const = default;
    };

    void enqueue(std::uint32_t message);
    void queue_next_packet(Node node);
    void leave_node(Node node);
    void hold(Node node, const Packet &packet);
    void mark_due(Node node);
    void route(Node node);
    void complete(const Crossing &crossing);
    void deliver(const Packet &packet);

    Links links_;
    Clock hop_clocks_;
    Clock now_ = 0;
    Pool<Message> messages_;
    std::vector<Router> routers_;
    std::vector<Node> due_;
    std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
    std::deque<Crossing> crossings_; // all take equally long, so they end in this order
    std::vector<Notice> notices_;
    Statistics statistics_;
};

} // namespace tlog::mesh

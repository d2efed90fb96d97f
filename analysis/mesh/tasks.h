// Runs schedules on a network: each round begins when the one before it is over.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/mesh/network.h"
#include "analysis/mesh/schedule.h"

#include <functional>

namespace tlog::mesh
{

// A send meets the receive that has the same envelope.
struct Envelope {
    std::uint64_t context = 0;
    Node from = 0;
    Node to = 0;
    std::uint32_t step = 0;

    bool operator==(const Envelope &) const = default;
};

constexpr std::uint64_t hash_of(const Envelope &envelope)
{
    return tlog::hash_of(
        tlog::hash_of(tlog::hash_of(envelope.context) ^ pair_key(envelope.from, envelope.to)) +
        envelope.step);
}

class Tasks
{
public:
    // Gets a task's name and its end, perhaps from within start(). It must not call start().
    using Listener = std::function<void(std::uint64_t, Clock)>;

    Tasks(const Shape &shape, Listener on_end);

    // The schedule's peers are nodes. A send is over once it has left its node.
    void start(Clock at, Node node, std::uint64_t context, Schedule schedule, std::uint64_t name);
    bool step(); // as Network::step()
    const Network &network() const { return network_; }

private:
    struct Task {
        Schedule schedule;
        std::uint64_t context = 0;
        std::uint64_t name = 0;
        Node node = 0;
        Clock time = 0; // the latest end of a transfer so far
        std::uint32_t next = 0;
        std::uint32_t open = 0; // transfers
    };
    struct Flight {
        Envelope envelope;
        std::uint32_t task = 0;
        bool is_awaited = false;
    };
    // Holds whichever came first: the message, or the task that awaits it.
    struct Unmatched {
        Clock arrival = -1;
        std::uint32_t task = none;
    };

    void run_ready();
    void begin(std::uint32_t task, const Transfer &transfer, Clock at);
    void arrive(const Envelope &envelope, Clock at);
    void end_transfer(std::uint32_t task, Clock at);

    Network network_;
    Listener on_end_;
    Pool<Task> tasks_;
    Pool<Flight> flights_;
    FlatMap<Envelope, Unmatched> unmatched_;
    std::vector<std::uint32_t> ready_;
};

} // namespace tlog::mesh

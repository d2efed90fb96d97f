// Passes costs along the edges of an acyclic graph, whose nodes are spread over the processes.
// Often few nodes have an edge, so only those take memory.
#pragma once

#include "analysis/base/exact_sum.h"
#include "analysis/base/flat_map.h"
#include "analysis/model/delivery.h"

#include <map>

namespace tlog
{

class CostFlow
{
public:
    using NodeId = std::uint64_t;

    // Nodes that would pass their cost around. They get equal parts of it instead, and must have
    // no cost of their own and no edges to each other.
    struct Cycle {
        std::vector<NodeId> members;
        double cost = 0;
    };

    // Process p has the nodes from first_nodes[p] up to first_nodes[p + 1].
    CostFlow(const Trace &trace, std::vector<NodeId> first_nodes);

    // A worker adds one of this process's nodes, and then all edges from it.
    void add_source(NodeId id, double own_cost, std::size_t worker);
    void add_edge(NodeId to, double share, std::size_t worker);

    // Collective, with the same cycles in each process.
    void run(const std::vector<Cycle> &cycles);

    double passed_to(NodeId id) const
    {
        const Slot slot = slots_.empty() ? Slot{none} : slots_[id - own_.begin];
        return slot == none ? 0 : nodes_[slot].passed.value();
    }

private:
    using Slot = std::uint32_t; // in nodes_
    struct Source {
        NodeId id;
        double own_cost;
        std::uint64_t first_edge;
    };
    struct Node {
        double own_cost = 0;
        ExactSum passed;
        std::uint64_t first_edge : 56 = 0;
        std::uint64_t worker : 8 = 0;
        std::uint32_t edges = 0;
        std::uint32_t pending = 1; // the edges to it that are yet to pass, and a visit by run()
    };
    struct Edge {
        NodeId to = 0;
        double share = 0;
    };
    // Stands for another process's node, so that one message serves all edges from here.
    struct Proxy {
        ExactSum passed;
        std::uint64_t pending = 0;
    };
    struct Message {
        NodeId to;
        ExactSum passed;
    };

    Slot slot_of(NodeId id); // adds the node if it is new
    std::size_t process_of(NodeId id) const;
    void pool(const std::vector<Cycle> &cycles);
    void add_sources();
    void count_edges();
    void arrive(Slot slot, ExactSum cost);
    void pass(NodeId to, ExactSum cost);
    void pass_from_ready();
    void send_all();

    const Trace &trace_;
    std::vector<NodeId> first_nodes_;
    IdRange<NodeId> own_;
    Column<Slot> slots_; // by own node; empty while no node has an edge
    Column<Node> nodes_;
    Records<Source> sources_;
    Records<Edge> edges_;
    FlatMap<NodeId, Proxy> proxies_;
    Column<Slot> ready_; // their cost is final, and not passed on yet
    std::size_t finished_ = 0;
    std::map<std::size_t, std::string> unsent_; // by process
};

} // namespace tlog

#include "analysis/measure/cost_flow.h"

namespace tlog
{

CostFlow::CostFlow(const Trace &trace, std::vector<NodeId> first_nodes)
    : trace_(trace),
      first_nodes_(std::move(first_nodes)), own_{first_nodes_[trace.processes->index()],
                                                 first_nodes_[trace.processes->index() + 1]},
      nodes_(own_.size())
{
}

void CostFlow::add_edge(NodeId from, NodeId to, double share, std::size_t worker)
{
    if (Node &source = node(from); source.edges++ == 0) {
        source.first_edge = edges_.of(worker).size();
        source.worker = worker;
    }
    edges_.of(worker).push_back({to, share});
}

std::size_t CostFlow::process_of(NodeId id) const
{
    return std::ranges::upper_bound(first_nodes_, id) - first_nodes_.begin() - 1;
}

// Each cycle gets a further node in the last process, which takes what its members are passed.
void CostFlow::pool(const std::vector<Cycle> &cycles)
{
    const NodeId first_pool = first_nodes_.back();
    first_nodes_.back() += cycles.size();
    FlatMap<NodeId, NodeId> pools;
    for (std::size_t index = 0; index < cycles.size(); ++index)
        for (const NodeId member : cycles[index].members)
            pools.at(member) = first_pool + index;
    for (Column<Edge> &list : edges_.lists)
        for (Edge &edge : list)
            edge.to = pools.get(edge.to, edge.to);
    if (trace_.processes->index() + 1 < trace_.processes->count())
        return;
    for (const Cycle &cycle : cycles) {
        nodes_.push_back({cycle.cost, {}});
        for (const NodeId member : cycle.members)
            add_edge(own_.end, member, 1.0 / static_cast<double>(cycle.members.size()), 0);
        ++own_.end;
    }
}

void CostFlow::count_edges()
{
    Records<NodeId> remote;
    for (const Column<Edge> &list : edges_.lists) {
        for (const Edge &edge : list) {
            if (own_.contains(edge.to))
                ++node(edge.to).pending;
            else if (proxies_.at(edge.to).pending++ == 0)
                remote.of(0).push_back(edge.to);
        }
    }
    deliver(trace_, remote, [&](NodeId id) { return process_of(id); });
    for (const NodeId id : remote.joined())
        ++node(id).pending;
    // What follows must not be taken for a part of that delivery.
    trace_.processes->barrier();
}

void CostFlow::pass(NodeId to, ExactSum cost)
{
    constexpr std::size_t message_bytes = 64 << 10;
    if (own_.contains(to)) {
        Node &target = node(to);
        target.passed += cost;
        if (--target.pending == 0)
            ready_.push_back(to);
        return;
    }
    Proxy &proxy = proxies_.at(to);
    proxy.passed += cost;
    if (--proxy.pending > 0)
        return;
    const Message message{to, proxy.passed};
    std::string &unsent = unsent_[process_of(to)];
    unsent.append(reinterpret_cast<const char *>(&message), sizeof message);
    if (unsent.size() >= message_bytes)
        send_all();
}

void CostFlow::pass_from_ready()
{
    for (; !ready_.empty(); ++finished_) {
        const NodeId id = ready_.back();
        ready_.pop_back();
        const Node &source = node(id);
        const Edge *edges = edges_.of(source.worker).data() + source.first_edge;
        const double whole = cost(id);
        for (std::uint32_t index = 0; index < source.edges; ++index)
            pass(edges[index].to, ExactSum(whole * edges[index].share));
    }
}

void CostFlow::send_all()
{
    for (const auto &[process, bytes] : std::exchange(unsent_, {}))
        trace_.processes->send(process, Processes::Kind::bulk, bytes);
}

// A chain of waits can be as long as the run, so the processes do not go through it in rounds.
void CostFlow::run(const std::vector<Cycle> &cycles)
{
    if (!cycles.empty())
        pool(cycles);
    count_edges();
    for (NodeId id = own_.end; id-- > own_.begin;) {
        pass(id, {});
        pass_from_ready();
    }
    for (send_all(); finished_ < nodes_.size(); send_all()) {
        const std::string bytes =
            trace_.processes->receive(Processes::anyone, Processes::Kind::bulk);
        for (std::size_t at = 0; at < bytes.size(); at += sizeof(Message)) {
            const auto message = unpack<Message>(std::string_view(bytes).substr(at));
            pass(message.to, message.passed);
        }
        pass_from_ready();
    }
    trace_.processes->wait_for_sends();
    edges_ = {};
    proxies_ = {};
}

} // namespace tlog

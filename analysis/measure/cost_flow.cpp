#include "analysis/measure/cost_flow.h"

namespace tlog
{

CostFlow::CostFlow(const Trace &trace, std::vector<NodeId> first_nodes)
    : trace_(trace),
      first_nodes_(std::move(first_nodes)), own_{first_nodes_[trace.processes->index()],
                                                 first_nodes_[trace.processes->index() + 1]}
{
}

void CostFlow::add_source(NodeId id, double own_cost, std::size_t worker)
{
    sources_.of(worker).push_back({id, own_cost, edges_.of(worker).size()});
}

void CostFlow::add_edge(NodeId to, double share, std::size_t worker)
{
    edges_.of(worker).push_back({to, share});
}

CostFlow::Slot CostFlow::slot_of(NodeId id)
{
    if (slots_.empty())
        slots_.assign(own_.size(), none);
    Slot &slot = slots_[id - own_.begin];
    if (slot == none) {
        if (nodes_.size() == Slot{none})
            throw TraceError("the trace has too many waits for one process; spread it over several "
                             "by 'mpiexec -n N tlog report --mpi'");
        slot = static_cast<Slot>(nodes_.size());
        nodes_.emplace_back();
    }
    return slot;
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
        add_source(own_.end++, cycle.cost, 0);
        for (const NodeId member : cycle.members)
            add_edge(member, 1.0 / static_cast<double>(cycle.members.size()), 0);
    }
}

void CostFlow::add_sources()
{
    for (std::size_t worker = 0; worker < sources_.lists.size(); ++worker) {
        const Column<Source> sources = std::move(sources_.of(worker));
        for (const Source &source : sources) {
            const std::uint64_t end =
                &source == &sources.back() ? edges_.of(worker).size() : (&source)[1].first_edge;
            const Slot slot = slot_of(source.id);
            nodes_[slot] = {source.own_cost,
                            {},
                            source.first_edge,
                            worker,
                            static_cast<std::uint32_t>(end - source.first_edge)};
        }
    }
}

void CostFlow::count_edges()
{
    const auto count = [&](NodeId id) {
        const Slot slot = slot_of(id);
        ++nodes_[slot].pending;
    };
    Records<NodeId> remote;
    for (const Column<Edge> &list : edges_.lists) {
        for (const Edge &edge : list) {
            if (own_.contains(edge.to))
                count(edge.to);
            else if (proxies_.at(edge.to).pending++ == 0)
                remote.of(0).push_back(edge.to);
        }
    }
    deliver(trace_, remote, [&](NodeId id) { return process_of(id); });
    for (const NodeId id : remote.joined())
        count(id);
    // What follows must not be taken for a part of that delivery.
    trace_.processes->barrier();
}

void CostFlow::arrive(Slot slot, ExactSum cost)
{
    Node &target = nodes_[slot];
    target.passed += cost;
    if (--target.pending == 0)
        ready_.push_back(slot);
}

void CostFlow::pass(NodeId to, ExactSum cost)
{
    constexpr std::size_t message_bytes = 64 << 10;
    if (own_.contains(to))
        return arrive(slots_[to - own_.begin], cost);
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
        const Node &source = nodes_[ready_.back()];
        ready_.pop_back();
        const Edge *edges = edges_.of(source.worker).data() + source.first_edge;
        const double whole = source.own_cost + source.passed.value();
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
    add_sources();
    count_edges();
    for (Slot slot = 0; slot < nodes_.size(); ++slot) {
        arrive(slot, {});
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

#include "analysis/hangs/cycles.h"

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

// The first nodes are the ranks. The others stand for the lists of ranks that needs share, which
// keeps the edges of a collective linear in its size.
struct Node {
    const Position *position = nullptr;
    std::vector<std::size_t> targets;
    std::size_t next_target = 0;
    enum { unseen, on_path, done } state = unseen;
};

// If any one of its needs would do, as in MPI_Waitany, a rank surely waits only for a rank that all
// of them name.
bool is_binding(const Position &position, const Need &need)
{
    const auto agrees = [&](const Need &other) {
        return other.certain && other.ranks && *other.ranks == *need.ranks;
    };
    return need.certain && need.ranks &&
           (!position.any_need_suffices ||
            std::all_of(position.needs.begin(), position.needs.end(), agrees));
}

std::vector<Node> build_graph(const std::vector<Position> &positions, std::size_t rank_count)
{
    std::vector<Node> nodes(rank_count);
    std::map<const std::vector<RankId> *, std::size_t> list_nodes;
    for (const Position &position : positions) {
        for (const Need &need : position.needs) {
            const Position *&known = nodes[position.rank].position;
            if (!is_binding(position, need) || (known && known != &position))
                continue;
            known = &position;
            const auto [entry, is_new] = list_nodes.try_emplace(need.ranks.get(), nodes.size());
            if (is_new)
                nodes.push_back({nullptr, {need.ranks->begin(), need.ranks->end()}});
            nodes[position.rank].targets.push_back(entry->second);
        }
    }
    return nodes;
}

} // namespace

std::vector<std::vector<const Position *>> find_wait_cycles(const std::vector<Position> &positions,
                                                            std::size_t rank_count)
{
    std::vector<Node> nodes = build_graph(positions, rank_count);
    std::vector<std::vector<const Position *>> cycles;
    std::vector<std::size_t> path;
    const auto enter = [&](std::size_t index) {
        if (index < nodes.size() && nodes[index].state == Node::unseen) {
            nodes[index].state = Node::on_path;
            path.push_back(index);
        }
    };
    const auto leave = [&] {
        const std::size_t index = path.back();
        nodes[index].state = Node::done;
        path.pop_back();
        return index;
    };
    for (std::size_t start = 0; start < rank_count; start++) {
        for (enter(start); !path.empty();) {
            Node &node = nodes[path.back()];
            if (node.next_target == node.targets.size()) {
                leave();
                continue;
            }
            const std::size_t target = node.targets[node.next_target++];
            if (target >= nodes.size() || nodes[target].state != Node::on_path) {
                enter(target);
                continue;
            }
            std::vector<const Position *> cycle;
            for (std::size_t index = nodes.size(); index != target;)
                if (index = leave(); nodes[index].position)
                    cycle.push_back(nodes[index].position);
            std::reverse(cycle.begin(), cycle.end());
            // Positions are in rank order.
            std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end()), cycle.end());
            cycles.push_back(std::move(cycle));
        }
    }
    return cycles;
}

} // namespace tlog

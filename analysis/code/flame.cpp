#include "analysis/code/flame.h"

#include "analysis/base/flat_map.h"
#include "analysis/code/function_tree.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace tlog
{
namespace
{

using Kind = FlameNode::Kind;

// What happened at the end of each call path. The last entry is for the unknown path.
struct PathCosts {
    std::vector<CodeCost> by_frame;
    std::size_t other_ranks = 0;
};

PathCosts path_costs(const Trace &trace, const Code &code, const Summary &summary, RankId rank)
{
    const std::size_t frames = code.map->frames().size();
    PathCosts costs{std::vector<CodeCost>(frames + 1)};
    // As in the findings, a rank without samples does not pass for one without work.
    for (const RankSummary &other : summary.ranks)
        if (rank != no_rank && other.rank != rank &&
            (code.map->is_exact() || trace.ranks[other.rank].why_no_samples.empty()))
            ++costs.other_ranks;
    for (const PathTime &path : code.profile.paths) {
        CodeCost &cost = costs.by_frame[std::min<std::size_t>(path.frame, frames)];
        if (rank == no_rank || path.rank == rank) {
            cost.self_s += path.self_s;
            cost.samples += path.samples;
        } else if (costs.other_ranks > 0) {
            cost.others_self_s += path.self_s / static_cast<double>(costs.other_ranks);
        }
    }
    for (const CausedByCode &part : code.waiting.paths)
        if (rank == no_rank || part.rank == rank)
            costs.by_frame[std::min<std::size_t>(part.to_change, frames)].caused_wait_s +=
                part.cost_s;
    return costs;
}

bool is_empty(const CodeCost &path)
{
    return path.self_s <= 0 && path.others_self_s <= 0 && path.caused_wait_s <= 0;
}

void add_self(CodeCost &sum, const CodeCost &path)
{
    sum.self_s += path.self_s;
    sum.others_self_s += path.others_self_s;
}

void add_total(CodeCost &sum, const CodeCost &path)
{
    sum.total_s += path.self_s;
    sum.others_total_s += path.others_self_s;
}

// What goes to every node on a path, in either direction.
void add_along(CodeCost &sum, const CodeCost &path)
{
    sum.caused_wait_s += path.caused_wait_s;
    sum.samples += path.samples;
}

class FlameBuilder
{
public:
    FlameBuilder(const CodeMap &map, Flame &flame)
        : map_(map), flame_(flame), nodes_(flame.nodes), counted_for_(map.routines().size(), none)
    {
        nodes_.emplace_back().kind = Kind::root;
        flame.by_frame.assign(map.frames().size(), none);
    }

    void add_path(FrameId innermost, const CodeCost &cost)
    {
        add_to_root(cost);
        std::vector<FrameId> stack = stack_of(innermost);
        const bool bottom_up = flame_.options.bottom_up;
        if (!bottom_up)
            std::ranges::reverse(stack);
        std::uint32_t node = 0;
        for (const FrameId id : stack) {
            const Frame &frame = map_.frames()[id];
            node = child_of(node, frame.routine);
            add_along(nodes_[node], cost);
            offer_line(node, frame.site, cost);
            if (!bottom_up) {
                add_total(nodes_[node], cost);
                nodes_[node].frame = id;
                flame_.by_frame[id] = node;
                continue;
            }
            add_self(nodes_[node], cost);
            if (std::exchange(counted_for_[frame.routine], innermost) != innermost) {
                const std::uint32_t top = child_of(0, frame.routine);
                add_total(nodes_[top], cost);
                offer_line(top, frame.site, {});
            }
        }
        if (!bottom_up)
            add_self(nodes_[node], cost);
    }

    void add_without_code(Kind kind, const CodeCost &cost)
    {
        if (is_empty(cost))
            return;
        add_to_root(cost);
        FlameNode &node = nodes_[new_child(0)];
        node.kind = kind;
        add_self(node, cost);
        add_total(node, cost);
        add_along(node, cost);
    }

    void lay_out()
    {
        for (FlameNode &node : nodes_)
            node.width_s = weight_of(node, flame_.options.bottom_up);
        for (FlameNode &node : nodes_) {
            std::ranges::stable_sort(node.children, std::greater(), [&](std::uint32_t id) {
                const FlameNode &child = nodes_[id];
                return std::tuple(child.kind == Kind::function, child.width_s, child.total_s);
            });
            double left_s = node.left_s;
            for (const std::uint32_t child : node.children)
                nodes_[child].left_s = std::exchange(left_s, left_s + nodes_[child].width_s);
        }
    }

private:
    double weight_of(const CodeCost &cost, bool by_self) const
    {
        return flame_.options.weight == Weight::caused_wait ? cost.caused_wait_s
               : by_self                                    ? cost.self_s
                                                            : cost.total_s;
    }

    void add_to_root(const CodeCost &cost)
    {
        add_total(nodes_[0], cost);
        add_along(nodes_[0], cost);
        if (flame_.options.bottom_up)
            add_self(nodes_[0], cost);
    }

    // Innermost first.
    std::vector<FrameId> stack_of(FrameId id) const
    {
        const std::vector<Frame> &frames = map_.frames();
        std::vector<FrameId> stack;
        const bool only_starts_up = id != none && levels_[id] < 0;
        for (; id != none && (only_starts_up || levels_[id] >= 0); id = frames[id].caller)
            if (stack.empty() || frames[stack.back()].routine != frames[id].routine)
                stack.push_back(id);
        return stack;
    }

    std::uint32_t new_child(std::uint32_t parent)
    {
        const auto id = static_cast<std::uint32_t>(nodes_.size());
        FlameNode &node = nodes_.emplace_back();
        node.parent = parent;
        node.depth = nodes_[parent].depth + 1;
        nodes_[parent].children.push_back(id);
        return id;
    }

    std::uint32_t child_of(std::uint32_t parent, RoutineId routine)
    {
        std::uint32_t &id = children_.at(pair_key(parent, routine), none);
        if (id == none) {
            id = new_child(parent);
            nodes_[id].routine = routine;
        }
        return id;
    }

    void offer_line(std::uint32_t node, SiteId site, const CodeCost &cost)
    {
        SiteId &best = nodes_[node].site;
        const double best_s = line_weights_.at(pair_key(node, best), 0.0);
        const double weight_s = line_weights_.at(pair_key(node, site), 0.0) +=
            weight_of(cost, true);
        if (site != none && (best == none || weight_s > best_s))
            best = site;
    }

    const CodeMap &map_;
    Flame &flame_;
    std::vector<FlameNode> &nodes_;
    std::vector<int> levels_ = frame_levels(map_);
    std::vector<FrameId> counted_for_; // by routine: the last path, so recursion counts once
    FlatMap<std::uint64_t, std::uint32_t> children_;
    FlatMap<std::uint64_t, double> line_weights_;
};

void add_other_causes(FlameBuilder &builder, const Code &code, const Causes &causes, RankId rank)
{
    std::map<Kind, CodeCost> parts;
    for (RankId late = 0; late < std::ssize(code.waiting.otherwise); ++late) {
        if (rank != no_rank && late != rank)
            continue;
        parts[Kind::blocked].caused_wait_s += code.waiting.otherwise[late].blocked_s;
        parts[Kind::unclear].caused_wait_s += code.waiting.otherwise[late].unclear_s;
    }
    for (const Cause &cause : causes.causes)
        if (cause.kind != CauseKind::computing && (rank == no_rank || cause.rank == rank))
            parts[cause.kind == CauseKind::preempted ? Kind::preempted : Kind::other]
                .caused_wait_s += cause.cost_s;
    // Less than a nanosecond is what rounding leaves over.
    for (const auto &[kind, cost] : parts)
        if (cost.caused_wait_s >= 1e-9)
            builder.add_without_code(kind, cost);
}

} // namespace

Flame build_flame(const Trace &trace, const Code &code, const Causes &causes,
                  const Summary &summary, const FlameOptions &options)
{
    const PathCosts costs = path_costs(trace, code, summary, options.rank);
    Flame flame{options, {}, costs.other_ranks};
    if (code.profile.samples > 0)
        flame.sample_s = code.profile.all_s / static_cast<double>(code.profile.samples);
    FlameBuilder builder(*code.map, flame);
    for (FrameId id = 0; id < code.map->frames().size(); ++id)
        if (!is_empty(costs.by_frame[id]))
            builder.add_path(id, costs.by_frame[id]);
    builder.add_without_code(Kind::unknown, costs.by_frame.back());
    add_other_causes(builder, code, causes, options.rank);
    builder.lay_out();
    return flame;
}

double Flame::difference(const FlameNode &node) const
{
    if (other_ranks == 0)
        return 0;
    const double own_s = options.bottom_up ? node.self_s : node.total_s;
    const double others_s = options.bottom_up ? node.others_self_s : node.others_total_s;
    const double error_s =
        std::sqrt(sample_s * (own_s + others_s / static_cast<double>(other_ranks)));
    return std::abs(own_s - others_s) > 2 * error_s ? (own_s - others_s) / std::max(own_s, others_s)
                                                    : 0;
}

std::uint32_t Flame::find(RoutineId routine, FrameId frame) const
{
    if (frame < by_frame.size() && by_frame[frame] != none)
        return by_frame[frame];
    const auto order = [&](std::uint32_t id) {
        return std::tuple(options.bottom_up && nodes[id].depth == 1, nodes[id].width_s,
                          nodes[id].total_s);
    };
    std::uint32_t best = none;
    for (std::uint32_t id = 0; routine != none && id < nodes.size(); ++id)
        if (nodes[id].routine == routine && (best == none || order(id) > order(best)))
            best = id;
    return best;
}

std::string label_of(const CodeMap &map, const FlameNode &node)
{
    switch (node.kind) {
    case Kind::function:
        return map.routines()[node.routine].label;
    case Kind::root:
        return "All";
    case Kind::unknown:
        return map.is_exact() ? "Outside all regions" : "Unknown stack";
    case Kind::preempted:
        return "Preempted";
    case Kind::blocked:
        return "Blocked";
    case Kind::unclear:
        return map.is_exact() ? "Other computing" : "Computing with too few samples";
    default:
        return "Slow calls, late starts";
    }
}

RoutineId leading_routine(const Code &code)
{
    const std::vector<CodeRow> &rows = code.profile.routines;
    const auto best = std::ranges::max_element(rows, {}, [&](const CodeRow &row) {
        return std::tuple(row.caused_wait_s,
                          row.self_s > 0 && code.map->routines()[row.routine].is_own, row.self_s);
    });
    return best == rows.end() ? RoutineId(none) : best->routine;
}

std::map<std::uint32_t, LineCost> cost_by_line(const Trace &trace, const Code &code,
                                               const Summary &summary, std::string_view path,
                                               RankId rank)
{
    std::vector<std::uint32_t> line_of; // by site; 0 in other files
    line_of.reserve(trace.sites.size());
    for (const Site &site : trace.sites)
        line_of.push_back(site.path == path ? site.line : 0);
    std::map<std::uint32_t, LineCost> lines;
    // Visits each of the file's lines on a path once.
    const auto along = [&](const std::vector<Frame> &frames, FrameId innermost, auto visit) {
        std::vector<std::uint32_t> seen;
        for (FrameId id = innermost; id != none; id = frames[id].caller) {
            const std::uint32_t line = frames[id].site == none ? 0 : line_of[frames[id].site];
            if (line == 0 || std::ranges::find(seen, line) != seen.end())
                continue;
            seen.push_back(line);
            // The routines of regions are numbered otherwise.
            if (LineCost &sum = lines[line]; sum.routine == none && !code.map->is_exact())
                sum.routine = frames[id].routine;
            visit(lines[line], id == innermost);
        }
    };
    const PathCosts costs = path_costs(trace, code, summary, rank);
    for (FrameId id = 0; id < code.map->frames().size(); ++id) {
        const CodeCost &cost = costs.by_frame[id];
        if (!is_empty(cost))
            along(code.map->frames(), id, [&](LineCost &line, bool is_innermost) {
                add_total(line, cost);
                add_along(line, cost);
                if (is_innermost)
                    add_self(line, cost);
            });
    }
    for (const ProfileRow &row : summary.places) {
        const Place &place = trace.places[row.place];
        const Role role = trace.functions[place.function].role;
        if (rank != no_rank || role == Role::init || role == Role::finalize)
            continue;
        const auto add = [&](LineCost &line, bool) {
            line.mpi_s += row.time_s;
            line.wait_s += row.wait_s;
        };
        if (place.frame != none)
            along(trace.frames, place.frame, add);
        else if (place.site != none && line_of[place.site] != 0)
            add(lines[line_of[place.site]], true);
    }
    return lines;
}

} // namespace tlog

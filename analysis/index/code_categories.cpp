#include "analysis/index/code_categories.h"

#include "analysis/code/function_tree.h"

#include <map>

namespace tlog::index
{
namespace
{

constexpr double least_share_of_time = 0.005;
constexpr double least_share_of_waiting = 0.1;
constexpr double least_samples = 2.5;
constexpr std::size_t most_culprits = 3;

// Appends the routines with the largest values, down to `least`.
void add_largest(const std::map<RoutineId, double> &values, double least, std::size_t most,
                 std::vector<RoutineId> &list)
{
    std::vector<std::pair<double, RoutineId>> sorted;
    for (const auto &[routine, value] : values)
        if (value > least && std::ranges::count(list, routine) == 0)
            sorted.emplace_back(-value, routine);
    std::ranges::sort(sorted);
    for (const auto &[value, routine] : sorted)
        if (list.size() < most)
            list.push_back(routine);
}

} // namespace

CodeCategories::CodeCategories(const Trace &trace, const Assessment &whole)
{
    const Code &code = whole.code;
    std::map<RoutineId, double> region_s; // a region's routine has the number of its function
    for (const ProfileRow &row : whole.summary.functions)
        if (!trace.functions[row.function].is_call())
            region_s[std::uint32_t{row.function}] = row.time_s;
    const std::size_t most =
        code.map->is_exact() || region_s.empty() ? colors : colors_beside_regions;
    const std::vector<Frame> &frames = code.map->frames();
    const FunctionTree tree(trace, *code.map);
    for (FrameId frame = 0; frame < frames.size(); ++frame)
        shown_as.push_back(tree.telling_frame(frame));

    std::map<RoutineId, double> caused_s;
    double all_caused_s = 0;
    for (const CausedByCode &path : code.waiting.paths) {
        if (path.to_change == none)
            continue;
        caused_s[frames[path.to_change].routine] += path.cost_s;
        all_caused_s += path.cost_s;
    }
    add_largest(
        caused_s,
        std::max(least_share_of_waiting * all_caused_s, least_share_of_time * code.profile.all_s),
        std::min(most, most_culprits), named);

    // A helper that many functions share is shown as the culprit that calls it.
    const auto is_culprit = [&](FrameId id) { return of(frames[id].routine) != others(); };
    for (const CausedByCode &path : code.waiting.paths) {
        if (path.to_change == none || path.frame == none || !is_culprit(path.to_change))
            continue;
        const FrameId helper = tree.telling_frame(path.frame);
        if (helper == path.to_change || is_culprit(helper))
            continue;
        for (FrameId &shown : shown_as)
            if (tree.node_of(shown) == tree.node_of(helper))
                for (FrameId id = shown; id != none; id = frames[id].caller)
                    if (frames[id].routine == frames[path.to_change].routine)
                        shown = id;
    }

    std::map<RoutineId, double> time_s;
    for (const PathTime &path : code.profile.paths)
        if (path.frame != none)
            time_s[frames[shown_as[path.frame]].routine] += path.self_s;
    const double least_share = std::max(
        least_share_of_time,
        code.profile.samples == 0 ? 0 : least_samples / static_cast<double>(code.profile.samples));
    add_largest(time_s, least_share * code.profile.all_s, most, named);
    if (code.map->is_exact())
        add_largest(region_s, -1, most, named);
    has_others = !code.map->is_exact() || region_s.size() > named.size();
}

Category CodeCategories::of(RoutineId routine) const
{
    return static_cast<Category>(std::ranges::find(named, routine) - named.begin() + 1);
}

} // namespace tlog::index

#include "analysis/replay/pace.h"

#include <algorithm>
#include <cmath>

namespace tlog
{

void Pace::apply(const Scratch<Change> &changes)
{
    if (changes.empty())
        return;
    Column<Knot> knots;
    knots.reserve(knots_.size() + 2 * changes.size());
    double old_factor = 1, new_factor = 1;
    // Each change has two edges.
    for (std::size_t old = 0, edge = 0; old < knots_.size() || edge < 2 * changes.size();) {
        const Time edge_time = edge == 2 * changes.size() ? forever
                               : edge % 2 == 0            ? changes[edge / 2].when.begin
                                                          : changes[edge / 2].when.end;
        Time from = edge_time;
        if (old < knots_.size() && knots_[old].from <= edge_time) {
            from = knots_[old].from;
            old_factor = knots_[old++].factor;
        } else {
            new_factor = edge % 2 == 0 ? changes[edge / 2].factor : 1;
            ++edge;
        }
        auto changed = static_cast<double>(from);
        if (!knots.empty())
            changed = knots.back().changed +
                      knots.back().factor * static_cast<double>(from - knots.back().from);
        knots.push_back({from, old_factor * new_factor, changed});
    }
    knots_ = std::move(knots);
}

Time Pace::at(Time recorded) const
{
    const auto after = std::ranges::upper_bound(knots_, recorded, {}, &Knot::from);
    if (after == knots_.begin())
        return recorded;
    const Knot &knot = after[-1];
    return std::llround(knot.changed + knot.factor * static_cast<double>(recorded - knot.from));
}

} // namespace tlog

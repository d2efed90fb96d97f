#include "viewer/pair/run_pair.h"

#include <utility>

namespace tlog::view
{
namespace
{

Interval shifted(Interval interval, Time distance)
{
    return {interval.begin + distance, interval.end + distance};
}

Interval hull(Interval one, Interval other)
{
    return {std::min(one.begin, other.begin), std::max(one.end, other.end)};
}

// A run that has none of the filtered ranks shows all of its own.
RankOrder fitted(RankOrder order, const Trace &trace)
{
    const auto is_absent = [&trace](RankId rank) { return rank >= std::ssize(trace.ranks); };
    std::erase_if(order.filter, is_absent);
    std::erase_if(order.pinned, is_absent);
    std::erase_if(order.expanded, is_absent);
    return order;
}

void lead(Session &leader, Session &follower, Time distance, const std::shared_ptr<bool> &copying)
{
    const auto pass_on = [&](unsigned changes, const std::function<void()> &copy) {
        leader.listen(changes, [copying, copy] {
            if (std::exchange(*copying, true))
                return;
            copy();
            *copying = false;
        });
    };
    pass_on(view_changed,
            [&leader, &follower, distance] { follower.follow_view(leader, distance); });
    pass_on(look_changed, [&leader, &follower] { follower.set_look(leader.look()); });
    pass_on(order_changed,
            [&leader, &follower] { follower.set_order(fitted(leader.order(), follower.trace())); });
}

} // namespace

RunPair load_pair(const std::string &a, const std::string &b, const Progress &progress,
                  const Naming &naming)
{
    RunPair pair;
    for (const int side : {0, 1})
        pair.runs.at(side) = index::load_indexed(
            side == 0 ? a : b,
            [&](const char *stage, double fraction) {
                return !progress || progress(stage, (side + fraction) / 2);
            },
            naming);
    const auto profile = [](const Run &run) {
        return totals_of(run.trace, run.whole.summary, run.whole.overlap);
    };
    const Profile before = profile(*pair.runs[0]), after = profile(*pair.runs[1]);
    const RunComparison comparison = compare(before, after);
    pair.headline = comparison.headline;
    pair.change = change_of(before.mean, after.mean);
    pair.verdicts = comparison.verdicts;
    return pair;
}

void link_sessions(Session &a, Session &b)
{
    // MPI_Init can take any time, so the runs are lined up where it ends.
    const Time distance = b.home().begin - a.home().begin;
    const Interval home = hull(a.home(), shifted(b.home(), -distance));
    const Interval limits = hull(a.limits(), shifted(b.limits(), -distance));
    a.extend(home, limits);
    b.extend(shifted(home, distance), shifted(limits, distance));

    const auto copying = std::make_shared<bool>(false);
    lead(a, b, distance, copying);
    lead(b, a, -distance, copying);
}

} // namespace tlog::view

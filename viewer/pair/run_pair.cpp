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

std::shared_ptr<const RunPair> compare_runs(std::shared_ptr<const Run> a,
                                            std::shared_ptr<const Run> b, const Progress &progress)
{
    auto pair = std::make_shared<RunPair>();
    pair->profiles = {profile_of(a->trace, progress), profile_of(b->trace, progress)};
    pair->comparison = compare(pair->profiles[0], pair->profiles[1]);
    pair->runs = {std::move(a), std::move(b)};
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
    // When they were read again, the view may have moved along with the end of a running job.
    if (b.trace().state == RunState::running ||
        (a.trace().state != RunState::running &&
         b.run().main_part.length() > a.run().main_part.length()))
        a.follow_view(b, -distance);
    else
        b.follow_view(a, distance);

    const auto copying = std::make_shared<bool>(false);
    lead(a, b, distance, copying);
    lead(b, a, -distance, copying);
}

} // namespace tlog::view

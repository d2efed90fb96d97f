#include "analysis/replay/scope.h"

#include "analysis/measure/selection.h"
#include "analysis/replay/work.h"

namespace tlog
{
namespace
{

Intervals overlap_of(std::span<const Interval> first, std::span<const Interval> second)
{
    Intervals common;
    for_each_overlap(first, second, [&](Interval both, std::size_t) { common.push_back(both); });
    return common;
}

Intervals gaps_before(const Calls &calls, const std::vector<PlaceId> &places)
{
    Intervals gaps;
    for (CallId call = 0; call < calls.size(); ++call)
        if (std::ranges::find(places, calls.place[call]) != places.end())
            gaps.push_back({call > 0 ? calls.leave[call - 1] : distant_past, calls.enter[call]});
    return gaps;
}

} // namespace

WorkScope scope_of(const CodeMap &map, std::vector<RoutineId> routines)
{
    WorkScope scope;
    if (map.is_exact())
        scope.region = std::uint32_t{routines.front()};
    else
        scope.routines = std::move(routines);
    return scope;
}

Intervals gaps_of(const Calls &calls)
{
    Intervals gaps;
    gaps.reserve(calls.size() + 1);
    for (CallId call = 0; call <= calls.size(); ++call)
        gaps.push_back({call > 0 ? calls.leave[call - 1] : distant_past,
                        call < calls.size() ? calls.enter[call] : forever});
    return gaps;
}

ScopeTimes::ScopeTimes(const Trace &trace, const WorkScope &scope, std::vector<RoutineId> changed)
    : trace_(trace), scope_(scope)
{
    if (scope.routines.empty())
        return;
    const CodeMap &map = map_.emplace(trace);
    own_.emplace(trace, map, scope.routines);
    if (changed.empty())
        return;
    changed.insert(changed.end(), scope.routines.begin(), scope.routines.end());
    with_changed_.emplace(trace, map, changed);
}

Intervals ScopeTimes::sampled_part(ThreadId id, const Intervals &times,
                                   const RoutineTime &own) const
{
    const Intervals gaps = gaps_of(trace_.threads[id].calls);
    Intervals parts;
    std::size_t current = gaps.size();
    Time to_skip = 0, to_take = 0;
    for_each_overlap(times, gaps, [&](Interval part, std::size_t gap) {
        if (gap != current) {
            current = gap;
            to_take = own.in(id, gaps[gap]);
            to_skip = with_changed_ ? with_changed_->in(id, gaps[gap]) - to_take : 0;
        }
        const Time skipped = std::clamp<Time>(to_skip, 0, part.length());
        const Time taken = std::min(to_take, part.length() - skipped);
        to_skip -= skipped;
        to_take -= taken;
        if (taken > 0)
            parts.push_back({part.begin + skipped, part.begin + skipped + taken});
    });
    return parts;
}

Intervals ScopeTimes::of(ThreadId id) const
{
    const Thread &thread = trace_.threads[id];
    if (!is_replayed(thread) || (scope_.rank != no_rank && scope_.rank != thread.rank))
        return {};
    Intervals times = {{distant_past, forever}};
    for (const Interlude &interlude : thread.interludes)
        if (interlude.state != State::idle) {
            times.back().end = interlude.begin;
            times.push_back({interlude.end, forever});
        }
    times = overlap_of(times, {&trace_.ranks[thread.rank].active, 1});
    if (thread.number != 0)
        times = overlap_of(times, {&thread.span, 1});
    if (scope_.region != none)
        times = overlap_of(
            times, Windows(trace_, {{distant_past, forever}, {}, scope_.region}, id).intervals());
    if (!scope_.before.empty())
        times = overlap_of(times, gaps_before(thread.calls, scope_.before));
    return own_ ? sampled_part(id, times, *own_) : times;
}

} // namespace tlog

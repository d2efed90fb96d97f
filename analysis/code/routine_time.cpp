#include "analysis/code/routine_time.h"

#include "analysis/base/parallel.h"
#include "analysis/model/call_costs.h"
#include "analysis/model/outages.h"

#include <bit>

namespace tlog
{
namespace
{

// With this many samples, a period speaks for itself.
constexpr std::size_t enough_samples = 8;
constexpr std::uint32_t any_length = none;

Interval gap_before(const Trace &trace, const Thread &thread, CallId call)
{
    const Calls &calls = thread.calls;
    const Interval active = trace.ranks[thread.rank].active;
    return {std::max(active.begin, call > 0 ? calls.leave[call - 1] : thread.span.begin),
            std::min(active.end, call < calls.size() ? calls.enter[call] : forever)};
}

std::uint64_t places_around(const Calls &calls, CallId call)
{
    return pair_key(calls.place_behind(call), calls.place_ahead(call));
}

Time running_in(const Thread &thread, Interval period)
{
    return std::max<Time>(0, net_length(thread, period) - lost_in(thread, period).blocked);
}

// Lengths in one class differ by less than a factor of 4.
std::uint32_t length_class(const Trace &trace, const Thread &thread, CallId call)
{
    const Time length = running_in(thread, gap_before(trace, thread, call));
    return static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(length))) / 2;
}

} // namespace

RoutineTime::RoutineTime(const Trace &trace, const CodeMap &map,
                         std::span<const RoutineId> routines)
    : trace_(trace), map_(map), within_(map.frames_within(routines)), shares_(trace.threads.size())
{
    if (map.is_exact())
        return;
    parallel_for(shares_.size(), [&](std::size_t id, std::size_t) {
        const Thread &thread = trace.threads[id];
        auto &[stretches, by_length] = shares_[id];
        CallId last = none;
        std::uint32_t length = 0;
        for (const Stay &stay : map.team_stays(id)) {
            if (stay.next != last)
                length = length_class(trace, thread, last = stay.next);
            const std::uint32_t stretch =
                stretches.at(places_around(thread.calls, stay.next),
                             static_cast<std::uint32_t>(stretches.size()));
            add(by_length.at(pair_key(stretch, length)), stay);
            add(by_length.at(pair_key(stretch, any_length)), stay);
        }
    });
}

void RoutineTime::add(Share &share, const Stay &stay) const
{
    share.all += stay.weight;
    share.within += stay.frame != none && within_[stay.frame] ? stay.weight : 0;
}

Time RoutineTime::exactly(ThreadId thread, Interval period) const
{
    Share share;
    if (trace_.threads[thread].working)
        map_.region_stays(thread).for_each(period, [&](const Stay &stay) { add(share, stay); });
    return share.within;
}

RoutineTime::Share RoutineTime::share_before(ThreadId id, CallId call, Interval part) const
{
    const Column<Stay> &stays = map_.team_stays(id);
    const std::size_t first = first_stay_from(stays, part.begin);
    const std::size_t end = first_stay_from(stays, part.end, first);
    Share share;
    if (end - first >= enough_samples) {
        for (std::size_t index = first; index < end; ++index)
            add(share, stays[index]);
        return share;
    }
    const Thread &thread = trace_.threads[id];
    const auto &[stretches, by_length] = shares_[id];
    const std::uint32_t stretch = stretches.get(places_around(thread.calls, call), none);
    return stretch == none ? share
                           : by_length.get(pair_key(stretch, length_class(trace_, thread, call)),
                                           by_length.get(pair_key(stretch, any_length), share));
}

Time RoutineTime::in(ThreadId id, Interval period) const
{
    if (map_.is_exact())
        return exactly(id, period);
    const Thread &thread = trace_.threads[id];
    Time time = 0;
    for (CallId call = thread.calls.first_ending_after(period.begin); call <= thread.calls.size();
         ++call) {
        const Interval gap = gap_before(trace_, thread, call);
        if (gap.begin >= period.end)
            break;
        const Interval part{std::max(gap.begin, period.begin), std::min(gap.end, period.end)};
        if (part.length() <= 0)
            continue;
        if (const Share share = share_before(id, call, part); share.within > 0)
            time += static_cast<Time>(static_cast<__int128>(running_in(thread, part)) *
                                      share.within / share.all);
    }
    return time;
}

} // namespace tlog

#include "analysis/index/items.h"

#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog::index
{
namespace
{

using Kind = Item::Kind;

// The first of a list's items for which `before` is false.
template <typename Before>
std::uint32_t partition(const Trace &trace, Item list, Before before)
{
    std::uint32_t low = 0;
    for (auto high = static_cast<std::uint32_t>(list_size(trace, list)); low < high;) {
        list.id = low + (high - low) / 2;
        if (before(list))
            low = list.id + 1;
        else
            high = list.id;
    }
    return low;
}

Item nearest(const Trace &trace, Item list, Time time, Time reach)
{
    const std::uint32_t after =
        partition(trace, list, [&](Item item) { return time_of(trace, item).end <= time; });
    Item best;
    for (const std::uint32_t id : {after - 1, after}) {
        list.id = id;
        if (id >= list_size(trace, list))
            continue;
        const Interval span = time_of(trace, list);
        const Time distance = std::max({span.begin - time, time - span.end, Time{0}});
        if (distance <= reach) {
            best = list;
            reach = distance;
        }
    }
    return best;
}

} // namespace

std::size_t list_size(const Trace &trace, Item item)
{
    const Thread &thread = trace.threads[item.thread];
    if (item.kind == Kind::call)
        return thread.calls.size();
    if (item.kind == Kind::computing)
        return thread.calls.size() + 1;
    return item.kind == Kind::region ? thread.regions.size() : thread.marks.size();
}

Item computing_at(const Trace &trace, ThreadId thread, Time time)
{
    return {Kind::computing, thread, trace.threads[thread].calls.first_ending_after(time)};
}

Interval time_of(const Trace &trace, Item item)
{
    const Thread &thread = trace.threads[item.thread];
    if (item.kind == Kind::computing)
        return {item.id > 0 ? thread.calls.leave[item.id - 1] : thread.span.begin,
                item.id < thread.calls.size() ? thread.calls.enter[item.id] : thread.span.end};
    if (item.kind == Kind::call)
        return {thread.calls.enter[item.id], thread.calls.leave[item.id]};
    if (item.kind == Kind::region)
        return {thread.regions[item.id].begin, thread.regions[item.id].end};
    return {thread.marks[item.id].time, thread.marks[item.id].time};
}

std::string_view name_of(const Trace &trace, Item item)
{
    const Thread &thread = trace.threads[item.thread];
    if (item.kind == Kind::computing)
        return "Computing";
    if (item.kind == Kind::call)
        return function_of(trace, thread.calls.place[item.id]).name;
    if (item.kind == Kind::region)
        return trace.functions[thread.regions[item.id].function].name;
    return trace.texts[thread.marks[item.id].name];
}

Item step_from(const Trace &trace, Item item, bool forward)
{
    item.id = forward ? item.id + 1 : item.id - 1;
    return item.id < list_size(trace, item) ? item : Item{};
}

Item call_near(const Trace &trace, ThreadId thread, Time time, Time reach)
{
    return nearest(trace, {Kind::call, thread}, time, reach);
}

Item mark_near(const Trace &trace, ThreadId thread, Time time, Time reach)
{
    return nearest(trace, {Kind::mark, thread}, time, reach);
}

} // namespace tlog::index

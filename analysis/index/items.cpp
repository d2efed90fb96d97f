#include "analysis/index/items.h"

#include "analysis/model/lookup.h"

#include <algorithm>
#include <tuple>

namespace tlog::index
{
namespace
{

using Kind = Item::Kind;

std::size_t list_size(const Trace &trace, Item item)
{
    const Thread &thread = trace.threads[item.thread];
    if (item.kind == Kind::call)
        return thread.calls.size();
    if (item.kind == Kind::computing)
        return thread.calls.size() + 1;
    return item.kind == Kind::region ? thread.regions.size() : thread.marks.size();
}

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

bool contains(std::string_view name, std::string_view text)
{
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::search(name.begin(), name.end(), text.begin(), text.end(),
                       [&](char a, char b) { return lower(a) == lower(b); }) != name.end();
}

} // namespace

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

Search::Search(const Trace &trace, std::string_view text) : trace_(trace)
{
    for (const Function &function : trace.functions)
        functions_.push_back(contains(function.name, text));
    for (PlaceId place = 0; place < trace.places.size(); ++place)
        places_.push_back(functions_[trace.places[place].function] ||
                          contains(site_label(trace, place), text) ||
                          contains(trace.places[place].label, text));
    for (const std::string &name : trace.texts)
        texts_.push_back(contains(name, text));
}

bool Search::matches(Item item) const
{
    const Thread &thread = trace_.threads[item.thread];
    if (item.kind == Kind::call)
        return places_[thread.calls.place[item.id]];
    if (item.kind == Kind::region)
        return functions_[thread.regions[item.id].function];
    return texts_[thread.marks[item.id].name];
}

std::vector<Item> Search::lists(const std::vector<RankId> &ranks) const
{
    std::vector<Item> found;
    for (const RankId id : ranks) {
        const Rank &rank = trace_.ranks[id];
        for (ThreadId t = rank.first_thread; t < rank.first_thread + rank.thread_count; ++t)
            for (const Kind kind : {Kind::call, Kind::region, Kind::mark})
                found.push_back({kind, t, 0});
    }
    return found;
}

std::uint64_t Search::count(const std::vector<RankId> &ranks) const
{
    std::uint64_t total = 0;
    for (Item item : lists(ranks))
        for (const std::size_t size = list_size(trace_, item); item.id < size; ++item.id)
            total += matches(item) ? 1 : 0;
    return total;
}

Item Search::next(const std::vector<RankId> &ranks, Item from, Time time, bool forward) const
{
    using Key = std::tuple<Time, ThreadId, Kind, std::uint32_t>;
    const auto key = [this](Item item) {
        return Key{time_of(trace_, item).begin, item.thread, item.kind, item.id};
    };
    const auto first_beyond = [&](const Key &start) {
        Item best;
        for (Item item : lists(ranks)) {
            item.id = partition(trace_, item, [&](Item other) {
                return forward ? key(other) <= start : key(other) < start;
            });
            item.id -= forward ? 0 : 1;
            const std::size_t size = list_size(trace_, item);
            for (; item.id < size; item.id = forward ? item.id + 1 : item.id - 1) {
                if (best && (key(item) < key(best)) != forward)
                    break;
                if (matches(item)) {
                    best = item;
                    break;
                }
            }
        }
        return best;
    };
    const bool resumes = from && from.kind != Kind::exchange && from.kind != Kind::function;
    const Item found = first_beyond(resumes ? key(from) : Key{time, 0, Kind::nothing, 0});
    return found ? found : first_beyond({forward ? distant_past : forever, 0, Kind::nothing, 0});
}

} // namespace tlog::index

#include "analysis/index/landmarks.h"

#include <algorithm>

namespace tlog::index
{
namespace
{

// Keeps the nearest of the times that lie strictly on one side of another.
struct NextEdge {
    Time from;
    bool forward;
    std::optional<Time> best{};

    void offer(Time time)
    {
        if (forward ? time > from && (!best || time < *best)
                    : time < from && (!best || time > *best))
            best = time;
    }
    // The items must be sorted by `edge`.
    template <class Items, class Edge>
    void search(const Items &items, Edge edge)
    {
        const auto after = std::ranges::upper_bound(items, forward ? from : from - 1, {}, edge);
        if (after != (forward ? items.end() : items.begin()))
            offer(std::invoke(edge, forward ? *after : after[-1]));
    }
};

// Regions are sorted by their beginning alone. The nearest end is that of one which began lately,
// or of one of their parents.
void search_region_ends(const Thread &thread, NextEdge &edge)
{
    constexpr std::ptrdiff_t most_read = 4096;
    const auto after = std::ranges::upper_bound(thread.regions, edge.from, {}, &Region::begin);
    for (auto at = after; at != thread.regions.begin() && after - at < most_read;) {
        edge.offer((--at)->end);
        if (at->depth == 0 && at->end < edge.from)
            break;
    }
}

} // namespace

std::optional<std::size_t> iteration_of(const Iterations &all, Interval time)
{
    const std::size_t at = iterations_over_by(all, time.end - 1);
    return at < all.times.size() && all.times[at] == time ? std::optional(at) : std::nullopt;
}

std::size_t iterations_over_by(const Iterations &all, Time time)
{
    return std::ranges::upper_bound(all.times, time, {}, &Interval::end) - all.times.begin();
}

std::size_t longest_iteration(const Iterations &all, std::optional<std::size_t> after)
{
    const auto place = [&](std::size_t at) { return std::pair(-all.times[at].length(), at); };
    std::optional<std::size_t> best;
    for (std::size_t at = all.has_warm_up ? 1 : 0; at < all.times.size(); ++at)
        if ((!after || place(at) > place(*after)) && (!best || place(at) < place(*best)))
            best = at;
    return best ? *best : longest_iteration(all);
}

std::size_t typical_iteration(const Iterations &all)
{
    return std::ranges::find(all.times, all.median, &Interval::length) - all.times.begin();
}

std::vector<IterationBar> iteration_bars(const Iterations &all, std::size_t first, std::size_t end,
                                         std::size_t most)
{
    const std::size_t count = std::min(end - first, most);
    std::vector<IterationBar> bars;
    bars.reserve(count);
    for (std::size_t place = 0; place < count; ++place) {
        const std::size_t from = first + place * (end - first) / count;
        IterationBar bar{from, first + (place + 1) * (end - first) / count, from, 0};
        for (std::size_t at = bar.first; at < bar.end; ++at) {
            bar.mean += all.times[at].length();
            if (all.times[at].length() > all.times[bar.longest].length())
                bar.longest = at;
        }
        bar.mean /= static_cast<Time>(bar.end - bar.first);
        bars.push_back(bar);
    }
    return bars;
}

std::optional<Time> next_edge(const Trace &trace, ThreadId id, Time time, bool forward)
{
    const Thread &thread = trace.threads[id];
    NextEdge edge{time, forward};
    edge.search(thread.calls.enter, std::identity());
    edge.search(thread.calls.leave, std::identity());
    edge.search(thread.waits, &Wait::end);
    edge.search(thread.marks, &Mark::time);
    edge.search(thread.regions, &Region::begin);
    search_region_ends(thread, edge);
    return edge.best;
}

Time snapped(const Trace &trace, const Iterations &all, std::span<const ThreadId> threads,
             Time time, Time reach)
{
    Time nearest = time;
    const auto offer = [&](std::optional<Time> edge) {
        if (edge && std::abs(*edge - time) <= reach) {
            nearest = *edge;
            reach = std::abs(*edge - time);
        }
    };
    for (const bool forward : {false, true}) {
        const Time from = forward ? time - 1 : time;
        for (const ThreadId thread : threads)
            offer(next_edge(trace, thread, from, forward));
        NextEdge bound{from, forward};
        bound.search(all.times, &Interval::begin);
        bound.search(all.times, &Interval::end);
        offer(bound.best);
    }
    return nearest;
}

} // namespace tlog::index

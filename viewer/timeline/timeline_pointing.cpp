// What lies under the pointer.
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"
#include "viewer/model/description.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/timeline/timeline.h"

namespace tlog::view
{
namespace
{

constexpr double reach_pixels = 3;

QString lane_title(const Lane &lane)
{
    std::vector<RankId> ranks = lane.ranks;
    std::sort(ranks.begin(), ranks.end());
    return plain(wording::capitalized(wording::ranks(ranks)));
}

// Whether so many items share the pixel that naming one of them would mislead.
bool is_crowded(const Frame &frame, const Lane &lane, Item item, Time time)
{
    if (lane.ranks.size() > 1)
        return frame.run().time_of(item).length() < frame.nanos(2 * reach_pixels);
    const Item next = frame.run().step_from(item, true);
    return frame.run().time_of(item).length() < frame.nanos(1) && next &&
           frame.run().time_of(next).begin < time + frame.nanos(1) &&
           frame.run().step_from(next, true) &&
           frame.run().time_of(frame.run().step_from(next, true)).begin < time + frame.nanos(2);
}

} // namespace

Item Timeline::item_at(QPoint point) const
{
    const Lane *lane = lane_at(point.y());
    if (!lane || !plot().contains(point))
        return {};
    const Frame now = frame();
    const Run &run = session_.run();
    const Time time = now.scale.time(point.x() + 0.5);
    if (const index::LongWait *wait = long_wait_near(now, *lane, time))
        return Item::of(wait->call);

    auto [first, end] = threads_of(run.trace, *lane);
    if (first == end) {
        const std::size_t place = (point.y() - now.top(*lane)) * lane->ranks.size() / lane->height;
        first = run.trace.ranks[lane->ranks[std::min(place, lane->ranks.size() - 1)]].first_thread;
        end = first + 1;
    }
    const bool at_ticks = (lane->kind == Lane::Kind::ranks || lane->kind == Lane::Kind::thread) &&
                          point.y() < now.top(*lane) + std::min(lane->height / 2, 16);
    for (ThreadId thread = first; at_ticks && thread < end; ++thread)
        if (const Item mark = index::mark_near(run.trace, thread, time, now.nanos(reach_pixels)))
            return mark;
    for (const Time reach : {Time{0}, now.nanos(reach_pixels)})
        for (ThreadId thread = first; thread < end; ++thread)
            if (const Item item = run.item_at(lane->content, thread, lane->depth, time, reach))
                return item;
    if (!index::has_states(lane->content) && lane->content != index::Content::functions)
        return {};
    // A worker makes no calls, so its work comes in regions.
    if (run.trace.threads[first].calls.size() == 0 && run.levels[first] > 0)
        return run.item_at(index::Content::regions, first, 0, time, 0);
    const Item computing = index::computing_at(run.trace, first, time);
    const Interval stretch = run.time_of(computing);
    return time >= stretch.begin && time < stretch.end ? computing : Item{};
}

QString Timeline::shares_tooltip(const Lane &lane, int x) const
{
    const Frame now = frame();
    const Interval pixel{now.scale.time(x), std::max(now.scale.time(x + 1), now.scale.time(x) + 1)};
    Lanes::prepare(session_.run(), {&lane});
    index::Shares shares(lane.row->categories(), index::Columns::over(pixel.begin, pixel.end, 1));
    lane.row->measure(shares);
    QStringList lines{length_text(pixel.length()) + " at " +
                      moment_text(pixel.begin, pixel.length(), pixel.end)};
    for (const KeyEntry &entry : key_of(session_.run(), lane.content, lane.chosen))
        if (const float share = *shares.of(entry.category); share > 5e-4F && !entry.name.isEmpty())
            lines << entry.name + ": " + percent_text(share);
    return tooltip(lane_title(lane), lines);
}

QString Timeline::rank_tooltip(const Lane &lane) const
{
    if (lane.ranks.size() > 1)
        return tooltip(lane_title(lane), {"Click to give each rank its own row"});
    const Run &run = session_.run();
    const RankId rank = lane.ranks.front();
    QStringList lines;
    if (!run.trace.ranks[rank].host.empty())
        lines << "On " + plain(run.trace.ranks[rank].host);
    if (run.trace.has_calls) {
        for (const State state : run.states.states)
            if (const double time = run.whole.summary.ranks[rank].time[state];
                time > 0 && state != State::outside)
                lines << state_text(state) + ": " + duration_text(time);
        const RankSummary &summary = run.whole.summary.ranks[rank];
        const CoreUse use = summary.core_use.value_or(CoreUse{});
        for (const auto &[name, time] :
             {std::pair{"Of the computing, preempted: ", use.preempted_s},
              {"Of the computing, blocked: ", use.blocked_s},
              {"Finished early: ", summary.finished_early_s}})
            if (time > 0)
                lines << name + duration_text(time);
        lines << "Caused waiting: " + duration_text(run.whole.causes.caused_wait_s[rank]);
    }
    return tooltip(lane_title(lane), lines);
}

QString Timeline::tooltip_at(QPoint point) const
{
    if (point.y() < plot().top())
        return point.x() < plot().left() ? QString() : tooltip("Drag to measure a range");
    const Lane *lane = lane_at(point.y());
    if (!lane || point.x() > plot().right())
        return {};
    if (point.x() < plot().left())
        return rank_tooltip(*lane);

    const Frame now = frame();
    const Time time = now.scale.time(point.x() + 0.5);
    const Item item = item_at(point);
    const bool single = item.kind == Item::Kind::mark || long_wait_near(now, *lane, time);
    if (!item || (!single && is_crowded(now, *lane, item, time)))
        return shares_tooltip(*lane, point.x());

    const Description description = describe(session_.run(), item);
    QStringList lines;
    if (description.place != none && !session_.trace().places[description.place].label.empty())
        lines << plain(session_.trace().places[description.place].label);
    for (const Description::Fact &fact : description.facts)
        lines << (fact.is_part ? "– " : "") +
                     plain(fact.label.empty() ? fact.value : fact.label + ": " + fact.value);
    return tooltip(plain(description.title), lines);
}

} // namespace tlog::view

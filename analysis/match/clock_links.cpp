#include "analysis/match/clock_links.h"

#include "analysis/match/channels.h"
#include "analysis/match/clocks.h"
#include "analysis/model/spread.h"

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

constexpr std::size_t most_links_of_a_rank = 32;
constexpr std::size_t most_hull_points = 64;
constexpr std::size_t most_ends = 64;
constexpr std::size_t least_votes = 4;
constexpr double slowest_ns_per_byte = 10;
// A shorter call may not have blocked: its message may have arrived already.
constexpr Time blocked = 2 * static_cast<Time>(assumed_latency);

double median_of(std::vector<double> values)
{
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

// Drops every other item.
void thin_out(auto &items, auto better)
{
    for (std::size_t index = 0; index < items.size(); index += 2)
        items[index / 2] =
            items[index + (index + 1 < items.size() && better(items[index + 1], items[index]))];
    items.resize((items.size() + 1) / 2);
}

// The end of a blocked call, and the partner's event that released it.
struct End {
    Point point;
    bool is_arrival; // else the point has another member's end of the same collective
    std::uint64_t bytes;

    // Delays only add to a latency, so the smallest is the most accurate.
    static bool is_better(const End &one, const End &other)
    {
        return one.is_arrival && (!other.is_arrival || one.point.value > other.point.value);
    }
};

class LinkBuilder
{
public:
    void add_bound(Point point)
    {
        points_.push_back(point);
        if (points_.size() == 4 * most_hull_points)
            shrink();
    }

    // Keeps the best of each `stride_` ends.
    void add_end(const End &end)
    {
        if (count_++ % stride_ == 0) {
            if (ends_.size() == most_ends) {
                thin_out(ends_, End::is_better);
                stride_ *= 2;
            }
            ends_.push_back(end);
        } else if (End::is_better(end, ends_.back())) {
            ends_.back() = end;
        }
    }

    ClockLink finish()
    {
        shrink();
        return {points_, align()};
    }

private:
    void shrink()
    {
        keep_upper_hull(points_);
        // Fewer points give a looser bound, but a true one.
        while (points_.size() > most_hull_points)
            thin_out(points_, [](const Point &, const Point &) { return false; });
    }

    // Of the lines through two ends, picks the one with most ends near it and none far on its early
    // side. Late ends, as after preemption, must not tilt it.
    Alignment align() const
    {
        std::vector<End> best;
        for (std::size_t one = 0; one < ends_.size(); ++one) {
            for (std::size_t other = ends_.size() - 1; other > one + ends_.size() / 4; --other) {
                std::vector<End> near = ends_near(ends_[one].point, ends_[other].point);
                if (near.size() > best.size())
                    best = std::move(near);
            }
            if (4 * best.size() >= 3 * ends_.size())
                break;
        }
        if (best.size() < std::max(least_votes, ends_.size() / 8))
            return {};
        std::ranges::sort(best, {}, [](const End &end) { return end.point.time; });
        const std::size_t half = best.size() / 2;
        std::vector<double> values;
        for (std::size_t index = 0; index + half < best.size(); ++index)
            values.push_back(slope_of(best[index].point, best[index + half].point));
        const double slope = median_of(values);
        const double begin = best.front().point.time;
        const double end = best.back().point.time;
        values.clear();
        for (const End &each : best)
            values.push_back(each.point.value - slope * (each.point.time - begin));
        const double value = median_of(values);
        const auto bytes = static_cast<double>(std::ranges::min(best, {}, &End::bytes).bytes);
        return {{begin, value},
                {end, value + slope * (end - begin)},
                assumed_latency + bytes * slowest_ns_per_byte,
                static_cast<std::uint32_t>(best.size())};
    }

    static double slope_of(Point from, Point to)
    {
        return to.time == from.time ? 0 : (to.value - from.value) / (to.time - from.time);
    }

    std::vector<End> ends_near(Point from, Point to) const
    {
        constexpr double steepest = 1e-3;
        std::vector<End> near;
        const double slope = slope_of(from, to);
        if (std::abs(slope) > steepest)
            return {};
        for (const End &end : ends_) {
            const double above =
                end.point.value - from.value - slope * (end.point.time - from.time);
            if (std::abs(above) <= assumed_latency / 2)
                near.push_back(end);
            else if (above > 0 && end.is_arrival)
                return {};
        }
        return near;
    }

    std::vector<Point> points_;
    std::vector<End> ends_;
    std::uint64_t count_ = 0;
    std::uint64_t stride_ = 1;
};

// One rank's side of a transfer.
struct Side {
    const Rank &rank;
    const Operation &operation;
};

class RankLinks
{
public:
    RankLinks(const Trace &trace, const MemberIndex &members, RankId id)
        : trace_(trace), members_(members), id_(id), rank_(trace.ranks[id])
    {
    }

    ClockLinks find()
    {
        for (const Operation &operation : rank_.operations) {
            if (operation.match == none)
                continue;
            if (operation.is_message())
                add_message({rank_, operation});
            else if (operation.kind == OperationKind::collective)
                add_collective({rank_, operation});
        }
        for (ThreadId id = rank_.first_thread; id < rank_.first_thread + rank_.thread_count; ++id)
            add_waits_for_requests(trace_.threads[id]);
        ClockLinks links;
        for (auto &[clocks, builder] : builders_)
            links[clocks] = builder.finish();
        return links;
    }

private:
    Side side_of(OperationRef ref) const
    {
        return {trace_.ranks[ref.rank], operation_of(trace_, ref)};
    }
    Time arrival(Side side) const { return arrival_of(trace_, side.rank, side.operation); }
    Time leave(Side side) const { return leave_of(trace_, end_of(side.rank, side.operation)); }

    // Of the call that ended it.
    Time length(Side side) const
    {
        return has_known_end(side.operation)
                   ? leave(side) - enter_of(trace_, end_of(side.rank, side.operation))
                   : 0;
    }

    static Point point_of(Time cause, Time end)
    {
        return {static_cast<double>(end), static_cast<double>(cause - end)};
    }

    // Null if the two tell nothing about the clocks, or this rank has links enough.
    LinkBuilder *link_of(Side first, Side second)
    {
        if (first.rank.clock == second.rank.clock || !has_known_start(first.operation) ||
            !has_known_end(second.operation) ||
            !is_clock_error(second.rank, first.rank, arrival(first) - leave(second)))
            return nullptr;
        const std::pair clocks(first.rank.clock, second.rank.clock);
        return builders_.size() < most_links_of_a_rank || builders_.contains(clocks)
                   ? &builders_[clocks]
                   : nullptr;
    }

    // `second` cannot end before `first` arrives. With `only_cause`, it needs nothing else.
    void add_order(Side first, Side second, bool only_cause)
    {
        LinkBuilder *link = link_of(first, second);
        if (!link)
            return;
        const Point point = point_of(arrival(first), leave(second));
        link->add_bound(point);
        if (only_cause && length(second) >= blocked)
            link->add_end({point, true, second.operation.bytes});
    }

    void add_message(Side own)
    {
        const Side other = side_of(partner_of(own.operation));
        const bool sends = own.operation.kind == OperationKind::send;
        const Side send = sends ? own : other;
        const Side receive = sends ? other : own;
        if (send.rank.clock == receive.rank.clock)
            return;
        add_order(send, receive, !receive.operation.has(operation_request));
        const PlaceId place = place_of(trace_, start_of(send.rank, send.operation));
        if (function_of(trace_, place).send_mode == SendMode::synchronous)
            add_order(receive, send, !send.operation.has(operation_request));
    }

    // Of several senders, the one that a call waited for is the one that did not wait itself.
    void add_waits_for_requests(const Thread &thread)
    {
        for (auto next = thread.completions.begin(); next != thread.completions.end();) {
            const CallId call = rank_.operations[*next].end;
            const Time waited = thread.calls.leave[call] - thread.calls.enter[call];
            const Operation *cause = nullptr;
            int candidates = 0;
            for (; next != thread.completions.end() && rank_.operations[*next].end == call;
                 ++next) {
                const Operation &operation = rank_.operations[*next];
                if (waited < blocked || operation.kind == OperationKind::send)
                    continue;
                if (operation.kind != OperationKind::receive || operation.match == none ||
                    !operation.has(operation_request)) {
                    candidates = 2;
                } else if (2 * length(side_of(partner_of(operation))) < waited) {
                    cause = &operation;
                    ++candidates;
                }
            }
            if (cause && candidates == 1)
                add_order(side_of(partner_of(*cause)), {rank_, *cause}, true);
        }
    }

    // Each member is tied to one other: the root, or the first.
    void add_collective(Side own)
    {
        const Collective &collective = trace_.collectives[own.operation.match];
        const bool needs_all = needs_every_member(trace_, rank_, own.operation);
        if (trace_.communicators[collective.comm].first_group != 0 ||
            (!needs_all && own.operation.peer == no_rank))
            return;
        const std::uint32_t hub = needs_all ? 0 : members_.of(collective.comm, own.operation.peer);
        const OperationRef ref = hub == none ? OperationRef{} : member_of(trace_, collective, hub);
        if (!ref || ref.rank == id_)
            return;
        const Side other = side_of(ref);
        const CollectiveDetail &detail = rank_.collective_details[own.operation.tag];
        const bool blocks = !own.operation.has(operation_request);
        const auto is = [&](auto... kinds) { return ((collective.kind == kinds) || ...); };
        using enum CollectiveKind;
        if (needs_all)
            add_all_to_all(own, other, blocks);
        else if (is(broadcast, scatter, scatterv) && detail.received > 0)
            add_order(other, own, blocks && 2 * length(other) < length(own));
        else if (is(reduce, gather, gatherv) && detail.sent > 0)
            add_order(own, other, blocks && collective.size == 2);
    }

    void add_all_to_all(Side own, Side other, bool blocks)
    {
        const bool came_late = 2 * length(own) < length(other);
        const bool came_early = 2 * length(other) < length(own);
        add_order(own, other, blocks && came_late);
        add_order(other, own, blocks && came_early);
        // Both waited for a third member, whose arrival released them together.
        if (blocks && !came_late && !came_early && length(own) >= blocked)
            if (LinkBuilder *link = link_of(other, own))
                link->add_end({point_of(leave(other), leave(own)), false, own.operation.bytes});
    }

    const Trace &trace_;
    const MemberIndex &members_;
    RankId id_;
    const Rank &rank_;
    std::map<std::pair<RankId, RankId>, LinkBuilder> builders_;
};

void merge_links(ClockLinks &all, const ClockLinks &more)
{
    for (const auto &[clocks, link] : more) {
        ClockLink &sum = all[clocks];
        sum.hull.insert(sum.hull.end(), link.hull.begin(), link.hull.end());
        keep_upper_hull(sum.hull);
        if (link.alignment.votes > sum.alignment.votes)
            sum.alignment = link.alignment;
    }
}

} // namespace

ClockLinks find_clock_links(const Trace &trace)
{
    const MemberIndex members(trace);
    return sum_ranks(
        trace, [&](RankId rank, std::size_t) { return RankLinks(trace, members, rank).find(); },
        merge_links);
}

} // namespace tlog

// One channel of each link is an escape that only dimension-order hops may take. Escapes form no
// cycle, and a packet can always wait for one, so neither routing can deadlock.
//
// Cross-Line keeps to a shortest path. Of the two useful directions it takes the one whose straight
// line of links is free for more hops, counted as far as the packet has to go and for at most 64.
// A link is busy while it carries a packet, or while only escapes are free. A tie goes to the
// direction with more hops left, then to the row.
#include "analysis/mesh/links.h"

#include <algorithm>

namespace tlog::mesh
{
namespace
{

constexpr Clock remembered_clocks = 64;

std::size_t index_of(Lane lane)
{
    return static_cast<std::size_t>(lane);
}

} // namespace

Links::Links(const Shape &shape)
    : shape_(shape), links_(std::size_t{shape.nodes()} * direction_count)
{
    Shape without_wraps = shape;
    without_wraps.is_torus = false;
    for (LinkId id = 0; id < links_.size(); ++id) {
        const auto direction = static_cast<Direction>(id % direction_count);
        Link &link = links_[id];
        link.end = shape.neighbor(id / direction_count, direction);
        link.wraps = !without_wraps.has_link(id / direction_count, direction);
        link.free = {static_cast<std::uint8_t>(shape.channels - shape.escape_channels()), 1, 1};
    }
}

Leg Links::leg(std::uint32_t from, std::uint32_t to, std::uint32_t size, Direction forward) const
{
    const std::uint32_t straight = from < to ? to - from : from - to;
    bool goes_forward = from < to;
    // Half of the packets for the far side of a ring go each way.
    const bool wraps =
        shape_.is_torus &&
        (2 * straight > size || (2 * straight == size && goes_forward != (from % 2 == 0)));
    goes_forward = goes_forward != wraps;
    return {static_cast<std::uint16_t>(wraps ? size - straight : straight),
            goes_forward ? forward : static_cast<Direction>(forward + 1), wraps};
}

Way Links::way(Node from, Node to) const
{
    const std::uint32_t width = shape_.width;
    return {leg(from % width, to % width, width, east),
            leg(from / width, to / width, shape_.height, south)};
}

std::optional<Hop> Links::hop_along(Node node, Leg leg, bool may_escape) const
{
    const LinkId id = node * direction_count + leg.direction;
    const Link &link = links_[id];
    if (link.is_carrying)
        return std::nullopt;
    if (link.free[index_of(Lane::shared)] > 0)
        return Hop{id, Lane::shared};
    const Lane escape = leg.wraps ? Lane::escape_before_wrap : Lane::escape;
    if (may_escape && link.free[index_of(escape)] > 0)
        return Hop{id, escape};
    return std::nullopt;
}

// Busy bits travel one hop a clock, so a router sees the link n hops ahead as it was n clocks ago.
unsigned Links::free_line(LinkId first, Leg leg, Clock now) const
{
    const unsigned horizon = std::min<unsigned>(leg.hops, remembered_clocks);
    unsigned length = 1;
    for (LinkId id = first; length < horizon; ++length) {
        id = links_[id].end * direction_count + leg.direction;
        if (links_[id].was_busy(now - length))
            break;
    }
    return length;
}

std::optional<Hop> Links::choose(Node node, const Way &way, Clock now) const
{
    const auto [row, column] = way;
    const std::optional<Hop> in_order = hop_along(node, row.hops ? row : column, true);
    if (shape_.routing == Routing::dimension_order || !row.hops || !column.hops)
        return in_order;
    const std::optional<Hop> other = hop_along(node, column, false);
    if (!in_order || !other)
        return in_order ? in_order : other;
    return std::pair(free_line(other->link, column, now), column.hops) >
                   std::pair(free_line(in_order->link, row, now), row.hops)
               ? other
               : in_order;
}

void Links::begin_crossing(Hop hop, Way &way, Clock now)
{
    Link &link = links_[hop.link];
    link.is_carrying = true;
    --link.free[index_of(hop.lane)];
    link.note_change(now);
    Leg &leg = way[hop.link % direction_count <= west ? 0 : 1];
    --leg.hops;
    leg.wraps = leg.wraps && !link.wraps;
}

void Links::end_crossing(LinkId link, Clock now)
{
    links_[link].is_carrying = false;
    links_[link].note_change(now);
}

void Links::release(Hop hop, Clock now)
{
    ++links_[hop.link].free[index_of(hop.lane)];
    links_[hop.link].note_change(now);
}

// The bits are shifted only when they change, so that an idle link costs nothing.
void Links::Link::note_change(Clock now)
{
    const std::uint64_t unchanged = (busy_bits & 1) != 0 ? ~std::uint64_t{0} : 0;
    const Clock passed = now - changed;
    busy_bits = passed >= remembered_clocks
                    ? unchanged
                    : busy_bits << passed | (unchanged & ((std::uint64_t{1} << passed) - 1));
    const bool is_busy = is_carrying || free[index_of(Lane::shared)] == 0;
    busy_bits = (busy_bits & ~std::uint64_t{1}) | (is_busy ? 1 : 0);
    changed = now;
}

bool Links::Link::was_busy(Clock when) const
{
    return (busy_bits >> std::max<Clock>(0, changed - when) & 1) != 0;
}

} // namespace tlog::mesh

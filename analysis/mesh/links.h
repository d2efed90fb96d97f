// The links of a network, their virtual channels, and the choice of a packet's next hop.
#pragma once

#include "analysis/mesh/shape.h"

#include <array>
#include <optional>
#include <vector>

namespace tlog::mesh
{

using LinkId = std::uint32_t; // node * direction_count + direction

// An escape channel takes only dimension-order hops. On a torus, those that still have the
// ring's wrap-around link ahead have one of their own.
enum class Lane : std::uint8_t { shared, escape, escape_before_wrap };

struct Hop {
    LinkId link = 0;
    Lane lane = Lane::shared;
};

// The hops that are left of a shortest path along one axis.
struct Leg {
    std::uint16_t hops = 0;
    Direction direction = east;
    bool wraps = false;
};

using Way = std::array<Leg, 2>; // along the row, and along the column

class Links
{
public:
    explicit Links(const Shape &shape);

    Way way(Node from, Node to) const;
    // Empty if no useful link can take the packet now.
    std::optional<Hop> choose(Node node, const Way &way, Clock now) const;

    Node end_of(LinkId link) const { return links_[link].end; }
    void begin_crossing(Hop hop, Way &way, Clock now);
    void end_crossing(LinkId link, Clock now);
    void release(Hop hop, Clock now); // the packet has left the channel's buffer

private:
    struct Link {
        std::uint64_t busy_bits = 0; // bit n: whether it was busy n clocks before `changed`
        Clock changed = 0;
        Node end = 0;
        std::array<std::uint8_t, 3> free{}; // channels, by Lane
        bool is_carrying = false;
        bool wraps = false;

        void note_change(Clock now);
        bool was_busy(Clock when) const;
    };

    Leg leg(std::uint32_t from, std::uint32_t to, std::uint32_t size, Direction forward) const;
    std::optional<Hop> hop_along(Node node, Leg leg, bool may_escape) const;
    unsigned free_line(LinkId first, Leg leg, Clock now) const;

    Shape shape_;
    std::vector<Link> links_;
};

} // namespace tlog::mesh

// The form of a packet network. docs/replay.md describes the model.
#pragma once

#include <cstdint>

namespace tlog::mesh
{

using Clock = std::int64_t;
using Node = std::uint32_t; // y * width + x

enum class Routing : std::uint8_t { dimension_order, cross_line };
enum Direction : std::uint8_t { east, west, south, north }; // +x, -x, +y, -y
constexpr unsigned direction_count = 4;

struct Shape {
    std::uint32_t width = 32;
    std::uint32_t height = 32;
    bool is_torus = false;
    Routing routing = Routing::dimension_order;
    std::uint32_t packet_bytes = 64;
    std::uint32_t link_bytes = 4; // a clock
    std::uint32_t channels = 4;   // virtual ones on each link; each holds one packet

    Node nodes() const { return width * height; }
    Clock hop_clocks() const { return (packet_bytes + link_bytes - 1) / link_bytes; }
    // The channels that only dimension-order hops may take, so that no circle of waits closes.
    std::uint32_t escape_channels() const { return is_torus ? 2 : 1; }

    bool has_link(Node node, Direction direction) const;
    Node neighbor(Node node, Direction direction) const; // around the edge, if there is no link
    void check() const; // throws std::invalid_argument, which names the fault
};

// These names are stable, for JSON and flags.
const char *name_of(Routing routing);
const char *name_of(Direction direction);

} // namespace tlog::mesh

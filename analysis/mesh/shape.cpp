#include "analysis/mesh/shape.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

namespace tlog::mesh
{

bool Shape::has_link(Node node, Direction direction) const
{
    const bool along_row = direction <= west;
    const std::uint32_t size = along_row ? width : height;
    const std::uint32_t position = along_row ? node % width : node / width;
    if (is_torus)
        return size > 1;
    return direction == east || direction == south ? position + 1 < size : position > 0;
}

Node Shape::neighbor(Node node, Direction direction) const
{
    const std::uint32_t x = node % width, y = node / width;
    if (direction <= west)
        return y * width + (x + (direction == east ? 1 : width - 1)) % width;
    return (y + (direction == south ? 1 : height - 1)) % height * width + x;
}

void Shape::check() const
{
    constexpr std::uint32_t longest_side = 1024, most_channels = 64, most_bytes = 1 << 20;
    if (width < 1 || height < 1 || width > longest_side || height > longest_side || nodes() < 2)
        throw std::invalid_argument(
            fmt::format("a network has two nodes or more, and at most {} on a side", longest_side));
    if (packet_bytes < 1 || link_bytes < 1 || packet_bytes > most_bytes || link_bytes > most_bytes)
        throw std::invalid_argument(
            fmt::format("packets and links take from 1 to {} bytes", most_bytes));
    const std::uint32_t fewest = escape_channels() + (routing == Routing::cross_line ? 1 : 0);
    if (channels < fewest || channels > most_channels)
        throw std::invalid_argument(fmt::format(
            "{} routing on a {} takes from {} to {} virtual channels; fewer could deadlock",
            name_of(routing), is_torus ? "torus" : "mesh", fewest, most_channels));
}

const char *name_of(Routing routing)
{
    return routing == Routing::cross_line ? "cross-line" : "dimension-order";
}

const char *name_of(Direction direction)
{
    return std::array{"east", "west", "south", "north"}.at(direction);
}

} // namespace tlog::mesh

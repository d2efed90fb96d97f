// The run of a packet network as a picture: latency over time beside a map of link load.
#include "analysis/wording/wording.h"
#include "cli/chart/chart.h"
#include "cli/replay/mesh_output.h"
#include "cli/replay/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tlog::cli
{
namespace
{

using namespace mesh;
using chart::Color;

constexpr double sheet_width = 940, map_side = 320;
constexpr Clock most_points = 1200;

chart::LineChart latency_chart(const Statistics &run)
{
    const Clock span = (run.finish / bin_clocks / most_points + 1) * bin_clocks;
    std::vector<LatencyBin> points;
    for (const LatencyBin &bin : run.over_time) {
        if (points.empty() || bin.begin >= points.back().begin + span)
            points.push_back({bin.begin - bin.begin % span, {}});
        points.back().arrived += bin.arrived;
    }
    chart::Series whole{.name = "from the send", .color = Color::blue, .dots = false};
    chart::Series network{.name = "from leaving the node", .color = Color::amber, .dots = false};
    Clock expected = -1;
    for (const LatencyBin &point : points) {
        const double clock = static_cast<double>(2 * point.begin + span) / 2;
        // No line crosses a time in which nothing arrived.
        const bool after_gap = point.begin != expected;
        whole.points.push_back({clock, point.arrived.mean().value_or(0), {}, after_gap});
        network.points.push_back({clock, point.arrived.network_mean().value_or(0), {}, after_gap});
        expected = point.begin + span;
    }
    return {.title = fmt::format("Mean packet latency in clocks, for every {} clocks",
                                 wording::number(span)),
            .x = {.title = "clock of arrival"},
            .series = {whole, network},
            .height = map_side};
}

// Traffic keeps to the right: a link is drawn beside the line between its two nodes.
double draw_load_map(const Statistics &run, chart::Svg &svg, chart::Point corner, double)
{
    constexpr int cell = 10;
    constexpr std::size_t shades = chart::heat_steps;
    const Shape &shape = run.shape;
    const double highest = run.load(busiest_link(run));
    std::array<std::string, shades + 1> paths; // the last is for unused links
    for (std::size_t link = 0; link < run.link_packets.size(); ++link) {
        const auto node = static_cast<Node>(link / direction_count);
        const auto direction = static_cast<Direction>(link % direction_count);
        if (!shape.has_link(node, direction))
            continue;
        const int dx = std::array{1, -1, 0, 0}.at(direction);
        const int dy = std::array{0, 0, 1, -1}.at(direction);
        const std::size_t shade =
            run.link_packets[link] == 0
                ? shades
                : std::min(shades - 1, static_cast<std::size_t>(run.load(link) / highest * shades));
        paths.at(shade) +=
            fmt::format("M{} {}{}{}", static_cast<int>(node % shape.width + 1) * cell + 2 * dx - dy,
                        static_cast<int>(node / shape.width + 1) * cell + 2 * dy + dx,
                        dx ? 'h' : 'v', 6 * (dx + dy));
    }
    const double top = svg.paragraph(corner, "Link load: the share of the time in use",
                                     map_side * 2, chart::Style::title) +
                       28;
    const double bottom = top + map_side;
    svg.begin_scaled({corner.x, top}, map_side / cell / (std::max(shape.width, shape.height) + 1));
    for (std::size_t shade = 0; shade < paths.size(); ++shade)
        svg.path(paths.at(shade), {shade < shades ? chart::heat(shade) : Color::faint, 1.5});
    std::string nodes; // a dotted line for each row
    for (std::uint32_t row = 1; row <= shape.height; ++row)
        nodes += fmt::format("M{} {}h{}", cell, row * cell, (shape.width - 1) * cell + 1);
    svg.path(nodes, {Color::grey, 3, 0.01, cell - 0.01});
    svg.end_scaled();

    const double key = corner.x + map_side + 8, height = map_side / shades;
    for (std::size_t shade = 0; shade < shades; ++shade)
        svg.box({key, bottom - static_cast<double>(shade + 1) * height}, {12, height},
                chart::heat(shade));
    for (const double share : {0.0, 0.5, 1.0})
        svg.text({key + 16, bottom - share * map_side + 4},
                 fmt::format("{:.3g} %", 100 * share * highest));
    svg.text({corner.x, bottom + 34}, "Dots are nodes, 0 at the top left. Traffic keeps right.");
    return bottom + 40;
}

} // namespace

void write_mesh_svg(const Statistics &run, const std::string &title, Output &output)
{
    chart::Sheet sheet(title, sheet_width);
    sheet.paragraph("A " + describe(run.shape) + ".");
    sheet.paragraph("The last packet arrives at clock " + wording::number(run.finish) + ".");
    sheet.charts({latency_chart(run), std::bind_front(draw_load_map, std::cref(run))});
    output.write(sheet.document());
}

} // namespace tlog::cli

#include "cli/replay/mesh_output.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli
{
namespace
{

using namespace mesh;

Record link_record(const Statistics &run, std::size_t link)
{
    const auto node = static_cast<Node>(link / direction_count);
    return {{"x", node % run.shape.width},
            {"y", node / run.shape.width},
            {"direction", name_of(static_cast<Direction>(link % direction_count))},
            {"packets", run.link_packets[link]},
            {"load", run.load(link)}};
}

const LatencyBin *worst_bin(const Statistics &run)
{
    const auto worst = std::ranges::max_element(
        run.over_time, {}, [](const LatencyBin &bin) { return bin.arrived.mean(); });
    return worst == run.over_time.end() ? nullptr : &*worst;
}

} // namespace

std::size_t busiest_link(const Statistics &run)
{
    return std::ranges::max_element(run.link_packets) - run.link_packets.begin();
}

void write_mesh_text(const Statistics &run, Page &page)
{
    using namespace wording;
    page.paragraph("  Packets     ",
                   fmt::format("{} of {} arrived, in {}; the last at clock {}",
                               number(run.arrived.packets), number(run.packets_sent),
                               counted(run.hops, "hop"), number(run.finish)));
    const LatencyBin *worst = worst_bin(run);
    if (!worst)
        return;
    page.paragraph("  Latency     ",
                   fmt::format("{:.1f} clocks on average, {:.1f} of them after leaving the node; "
                               "at worst {:.1f}, from clock {}",
                               run.arrived.mean().value_or(0),
                               run.arrived.network_mean().value_or(0),
                               worst->arrived.mean().value_or(0), number(worst->begin)));
    const std::size_t link = busiest_link(run), node = link / direction_count;
    page.paragraph("  Busiest     ",
                   fmt::format("the link {} from node ({}, {}), in use {} of the time",
                               name_of(static_cast<Direction>(link % direction_count)),
                               node % run.shape.width, node / run.shape.width,
                               percent(run.load(link))));
}

Record mesh_record(const Statistics &run)
{
    const Shape &shape = run.shape;
    const LatencyBin *worst = worst_bin(run);
    return {{"width", shape.width},
            {"height", shape.height},
            {"routing", name_of(shape.routing)},
            {"packet_bytes", shape.packet_bytes},
            {"link_bytes", shape.link_bytes},
            {"channels", shape.channels},
            {"finish_clock", run.finish},
            {"messages", run.messages},
            {"packets_sent", run.packets_sent},
            {"packets_arrived", run.arrived.packets},
            {"hops", run.hops},
            {"mean_latency_clocks", run.arrived.mean()},
            {"mean_network_latency_clocks", run.arrived.network_mean()},
            {"worst_latency_clocks", worst ? worst->arrived.mean() : std::nullopt},
            {"highest_load", run.load(busiest_link(run))}};
}

std::vector<Table> mesh_tables(const Statistics &run)
{
    std::vector<std::size_t> links;
    for (std::size_t link = 0; link < run.link_packets.size(); ++link)
        if (run.shape.has_link(static_cast<Node>(link / direction_count),
                               static_cast<Direction>(link % direction_count)))
            links.push_back(link);
    const auto bin_record = [&run](std::size_t row) -> Record {
        const LatencyBin &bin = run.over_time.at(row);
        return {{"clock", bin.begin},
                {"packets", bin.arrived.packets},
                {"mean_latency_clocks", bin.arrived.mean()},
                {"mean_network_latency_clocks", bin.arrived.network_mean()}};
    };
    return {{"latency", run.over_time.size(), bin_record},
            {"links", links.size(),
             [&run, links](std::size_t row) { return link_record(run, links.at(row)); }}};
}

} // namespace tlog::cli

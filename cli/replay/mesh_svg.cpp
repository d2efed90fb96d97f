#include "analysis/wording/wording.h"
#include "cli/escape.h"
#include "cli/replay/mesh_output.h"
#include "cli/replay/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tlog::cli
{
namespace
{

using namespace mesh;

constexpr double page_right = 940, page_bottom = 486;
constexpr double top = 112, side = 320, bottom = top + side;
constexpr double chart_left = 72, chart_width = 420, map_left = 540;
constexpr Clock most_points = 1200;
// From light to dark, so that it reads in grey too.
constexpr std::array shades = {"#fde9a9", "#fdd276", "#fdb44e", "#fb913b", "#f36b2c",
                               "#e24325", "#c51f27", "#9d0c2c", "#6c062b", "#35041f"};

std::string xml_text(std::string_view text)
{
    std::string escaped;
    const std::string safe = printable(text);
    for (std::size_t at = 0; at < safe.size(); ++at) {
        const char sign = safe[at];
        // XML has no way to write U+FFFE and U+FFFF.
        if (safe.compare(at, 3, "\xef\xbf\xbe") == 0 || safe.compare(at, 3, "\xef\xbf\xbf") == 0) {
            escaped += "\xef\xbf\xbd";
            at += 2;
        } else if (sign == '<' || sign == '>' || sign == '&') {
            escaped += fmt::format("&#{};", static_cast<int>(sign));
        } else {
            escaped += sign;
        }
    }
    return escaped;
}

std::string label(double x, double y, std::string_view text, const char *style = "")
{
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style,
                       xml_text(text));
}

// A round step that cuts the range into five parts or fewer.
double step_for(double range)
{
    const double power = std::pow(10, std::floor(std::log10(range / 5)));
    for (const double factor : {1, 2, 5})
        if (5 * factor * power >= range)
            return factor * power;
    return 10 * power;
}

std::string tick_text(double value)
{
    return value >= 1e6   ? fmt::format("{:g}M", value / 1e6)
           : value >= 1e3 ? fmt::format("{:g}k", value / 1e3)
                          : fmt::format("{:g}", value);
}

std::string latency_chart(const Statistics &run)
{
    const Clock span = (run.finish / bin_clocks / most_points + 1) * bin_clocks;
    std::vector<LatencyBin> points;
    for (const LatencyBin &bin : run.over_time) {
        if (points.empty() || bin.begin >= points.back().begin + span)
            points.push_back({bin.begin - bin.begin % span, {}});
        points.back().arrived += bin.arrived;
    }
    double highest = 5;
    for (const LatencyBin &point : points)
        highest = std::max(highest, point.arrived.mean().value_or(0));
    const double y_step = step_for(highest), y_end = std::ceil(highest / y_step) * y_step;
    const auto x_end = static_cast<double>(run.finish - run.finish % span + span);
    const auto x_of = [&](double clock) { return chart_left + clock / x_end * chart_width; };
    const auto y_of = [&](double latency) { return bottom - latency / y_end * side; };

    std::string svg = label(
        chart_left - 48, top - 16,
        fmt::format("Mean packet latency in clocks, for every {} clocks", wording::number(span)),
        "font-weight=\"bold\"");
    for (int tick = 0; tick * y_step <= y_end; ++tick)
        svg += fmt::format("<path d=\"M{} {:.1f}h{}\" stroke=\"#ddd\"/>\n", chart_left,
                           y_of(tick * y_step), chart_width) +
               label(chart_left - 6, y_of(tick * y_step) + 4, tick_text(tick * y_step),
                     "text-anchor=\"end\"");
    const double x_step = step_for(x_end);
    for (int tick = 0; tick * x_step <= x_end; ++tick)
        svg += fmt::format("<path d=\"M{:.1f} {}v4\" stroke=\"#888\"/>\n", x_of(tick * x_step),
                           bottom) +
               label(x_of(tick * x_step), bottom + 17, tick_text(tick * x_step),
                     "text-anchor=\"middle\"");
    svg += label(chart_left + chart_width, bottom + 38, "clock of arrival", "text-anchor=\"end\"");

    for (const bool is_whole : {true, false}) {
        const char *color = is_whole ? "#1f5fa8" : "#e08a1e";
        std::string path;
        Clock expected = -1;
        // No line crosses a time in which nothing arrived.
        for (const LatencyBin &point : points) {
            const auto latency = is_whole ? point.arrived.mean() : point.arrived.network_mean();
            const bool continues = point.begin == expected;
            path += fmt::format("{}{:.1f} {:.1f}{}", continues ? 'L' : 'M',
                                x_of(static_cast<double>(2 * point.begin + span) / 2),
                                y_of(latency.value_or(0)), continues ? "" : "h.1");
            expected = point.begin + span;
        }
        const double key = chart_left + (is_whole ? 0 : 130);
        svg +=
            fmt::format("<path d=\"M{} {}h14{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" "
                        "stroke-linecap=\"round\" stroke-linejoin=\"round\"/>\n",
                        key, bottom + 34, path, color, is_whole ? 2 : 1.2) +
            label(key + 20, bottom + 38, is_whole ? "from the send" : "from leaving the node");
    }
    return svg;
}

// Traffic keeps to the right: a link is drawn beside the line between its two nodes.
std::string load_map(const Statistics &run)
{
    constexpr int cell = 10;
    const Shape &shape = run.shape;
    const double highest = run.load(busiest_link(run));
    std::array<std::string, shades.size() + 1> paths; // the last is for unused links
    for (std::size_t link = 0; link < run.link_packets.size(); ++link) {
        const auto node = static_cast<Node>(link / direction_count);
        const auto direction = static_cast<Direction>(link % direction_count);
        if (!shape.has_link(node, direction))
            continue;
        const int dx = std::array{1, -1, 0, 0}.at(direction);
        const int dy = std::array{0, 0, 1, -1}.at(direction);
        const std::size_t shade =
            run.link_packets[link] == 0
                ? shades.size()
                : std::min(shades.size() - 1,
                           static_cast<std::size_t>(run.load(link) / highest * shades.size()));
        paths.at(shade) +=
            fmt::format("M{} {}{}{}", static_cast<int>(node % shape.width + 1) * cell + 2 * dx - dy,
                        static_cast<int>(node / shape.width + 1) * cell + 2 * dy + dx,
                        dx ? 'h' : 'v', 6 * (dx + dy));
    }
    std::string svg = label(map_left, top - 16, "Link load: the share of the time in use",
                            "font-weight=\"bold\"");
    svg += fmt::format("<g transform=\"translate({} {}) scale({:.5f})\" stroke-width=\"1.5\">\n",
                       map_left, top, side / cell / (std::max(shape.width, shape.height) + 1));
    for (std::size_t shade = 0; shade < paths.size(); ++shade)
        if (!paths.at(shade).empty())
            svg +=
                fmt::format("<path stroke=\"{}\" d=\"{}\"/>\n",
                            shade < shades.size() ? shades.at(shade) : "#e8e8e8", paths.at(shade));
    std::string nodes; // a dotted line for each row
    for (std::uint32_t row = 1; row <= shape.height; ++row)
        nodes += fmt::format("M{} {}h{}", cell, row * cell, (shape.width - 1) * cell + 1);
    svg += fmt::format("<path stroke=\"#9aa3ad\" stroke-width=\"3\" stroke-linecap=\"round\" "
                       "stroke-dasharray=\"0.01 {}\" d=\"{}\"/>\n</g>\n",
                       cell - 0.01, nodes);
    const double key = map_left + side + 8, height = side / shades.size();
    for (std::size_t shade = 0; shade < shades.size(); ++shade)
        svg +=
            fmt::format("<rect x=\"{}\" y=\"{}\" width=\"12\" height=\"{}\" fill=\"{}\"/>\n", key,
                        bottom - static_cast<double>(shade + 1) * height, height, shades.at(shade));
    for (const double share : {0.0, 0.5, 1.0})
        svg += label(key + 16, bottom - share * side + 4,
                     fmt::format("{:.3g} %", 100 * share * highest));
    return svg +
           label(map_left, bottom + 38, "Dots are nodes, 0 at the top left. Traffic keeps right.");
}

} // namespace

void write_mesh_svg(const Statistics &run, const std::string &title, Output &output)
{
    constexpr std::size_t title_columns = 100;
    output.write(fmt::format("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" "
                             "height=\"{1}\" viewBox=\"0 0 {0} {1}\" font-family=\"sans-serif\" "
                             "font-size=\"12\" fill=\"#222\">\n"
                             "<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
                             page_right, page_bottom));
    output.write(label(chart_left - 48, 28, fitting_prefix(printable(title), title_columns),
                       "font-size=\"14\" font-weight=\"bold\""));
    output.write(label(chart_left - 48, 48, "A " + describe(run.shape) + "."));
    output.write(label(chart_left - 48, 64,
                       "The last packet arrives at clock " + wording::number(run.finish) + "."));
    output.write(latency_chart(run));
    output.write(load_map(run));
    output.write("</svg>\n");
}

} // namespace tlog::cli

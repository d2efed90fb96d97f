// Measurements against the model: time, and the rate that follows from it, on logarithmic axes.
#include "cli/bench/network.h"
#include "cli/bench/svg.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace tlog::cli::bench
{
namespace
{

constexpr Point plot_size = {400, 320};
constexpr std::array colors = {color::blue, color::orange, color::green};

struct Plot {
    Point corner;
    bool shows_rate = false;
    double largest = 1;            // size
    double bottom = 99, top = -99; // powers of ten

    double value(double bytes, double time_s) const
    {
        return std::log10(shows_rate ? bytes / time_s : time_s);
    }
    double x(double bytes) const
    {
        return corner.x + plot_size.x * std::log(bytes) / std::log(largest);
    }
    double y(double power) const { return corner.y + plot_size.y * (top - power) / (top - bottom); }
    Point at(double bytes, double time_s) const { return {x(bytes), y(value(bytes, time_s))}; }
};

// Such as "100 us" and "10 GB/s".
std::string power_label(int power, bool is_rate)
{
    constexpr std::array units = {"ps",  "ns",   "us",   "ms",   "s",
                                  "B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    const int thousands = std::min(4, std::max(0, (is_rate ? power : power + 12) / 3));
    return fmt::format("{:g} {}", std::pow(10, power - 3 * thousands + (is_rate ? 0 : 12)),
                       units[thousands + (is_rate ? 5 : 0)]);
}

void draw_axes(Svg &svg, const Plot &plot)
{
    const double left = plot.corner.x, base = plot.y(plot.bottom);
    for (int power = static_cast<int>(plot.bottom); power <= plot.top; power++) {
        svg.line({{left, plot.y(power)}, {left + plot_size.x, plot.y(power)}}, color::faint);
        svg.text({left - 6, plot.y(power) + 4}, power_label(power, plot.shows_rate), "end",
                 color::dim);
    }
    constexpr std::array units = {"B", "KiB", "MiB", "GiB"};
    for (int bits = 0; std::exp2(bits) <= plot.largest; bits += 5) {
        const double x = plot.x(std::exp2(bits));
        svg.line({{x, plot.corner.y}, {x, base}}, color::faint);
        svg.text({x, base + 16}, fmt::format("{} {}", 1 << bits % 10, units[bits / 10]), "middle",
                 color::dim);
    }
    svg.text({left + plot_size.x / 2, base + 36}, "message size", "middle");
    svg.text({left, plot.corner.y - 10}, plot.shows_rate ? "size / time" : "time");
}

void draw_pattern(Svg &svg, const Plot &plot, const Pattern &pattern, const char *fill)
{
    std::vector<Point> model;
    const SizeRange *range = nullptr;
    for (const SizeTiming &timing : pattern.timings) {
        const auto bytes = static_cast<double>(timing.bytes);
        if (range != &range_of(pattern.ranges, timing.bytes)) {
            range = &range_of(pattern.ranges, timing.bytes);
            svg.line(model, fill, 1.5);
            model.clear();
        }
        model.push_back(plot.at(bytes, range->time_s(bytes)));
        svg.line({plot.at(bytes, timing.time.low()), plot.at(bytes, timing.time.high())}, fill);
        svg.dot(plot.at(bytes, timing.time.median()), fill);
    }
    svg.line(model, fill, 1.5);
}

void draw_plot(Svg &svg, Plot plot, const NetworkResult &result)
{
    for (const Pattern &pattern : result.patterns)
        for (const SizeTiming &timing : pattern.timings)
            for (const double time_s : {timing.time.low(), timing.time.high()}) {
                const auto bytes = static_cast<double>(timing.bytes);
                plot.largest = std::max(plot.largest, bytes);
                plot.bottom = std::min(plot.bottom, std::floor(plot.value(bytes, time_s)));
                plot.top = std::max(plot.top, std::floor(plot.value(bytes, time_s)) + 1);
            }
    draw_axes(svg, plot);
    const std::uint64_t mark =
        plot.shows_rate ? result.model.half_peak_bytes() : result.model.eager_limit.value_or(0);
    if (mark > 0 && static_cast<double>(mark) <= plot.largest) {
        const double x = plot.x(static_cast<double>(mark));
        svg.line({{x, plot.corner.y}, {x, plot.y(plot.bottom)}}, color::ink, 1, true);
        svg.text({x, plot.corner.y - 10}, plot.shows_rate ? "half the bandwidth" : "eager limit",
                 "middle", color::dim);
    }
    for (std::size_t index = result.patterns.size(); index-- > 0;)
        draw_pattern(svg, plot, result.patterns[index], colors[index]);
}

} // namespace

std::string network_chart(const NetworkResult &result)
{
    Svg svg;
    const std::string title = "Network: " + describe_job(result);
    svg.heading({20, 28}, title);
    std::vector<std::pair<const char *, std::string>> entries;
    entries.reserve(result.patterns.size());
    for (const Pattern &pattern : result.patterns)
        entries.emplace_back(colors[entries.size()], pattern.label);
    svg.legend({20, 52}, entries);
    draw_plot(svg, {{75, 95}, false}, result);
    draw_plot(svg, {{575, 95}, true}, result);
    std::string notes = "Dots are measured medians, with their quartiles. Lines are the model, "
                        "time = latency + size / bandwidth, for each range.";
    for (const std::string &warning : result.warnings)
        notes += " " + warning;
    return svg.document({1000, svg.paragraph({20, 480}, notes, 140) + 5}, title);
}

} // namespace tlog::cli::bench

// Measurements against the model: time, and the rate that follows from it, on logarithmic axes.
#include "cli/bench/network.h"
#include "cli/chart/chart.h"

namespace tlog::cli::bench
{
namespace
{

using chart::Unit;

constexpr double sheet_width = 1000;

chart::LineChart chart_of(const NetworkResult &result, bool shows_rate)
{
    chart::LineChart plot{
        .title = shows_rate ? "size / time" : "time",
        .x = {.title = "message size", .unit = Unit::bytes, .logarithmic = true},
        .y = {.unit = shows_rate ? Unit::bytes_per_second : Unit::seconds, .logarithmic = true},
        .height = 320};
    for (std::size_t index = 0; index < result.patterns.size(); index++) {
        const Pattern &pattern = result.patterns[index];
        const chart::Color color = chart::series_color(index);
        chart::Series measured{.name = pattern.label, .color = color, .line = false};
        chart::Series model{.color = color, .dots = false};
        const SizeRange *previous = nullptr;
        for (const SizeTiming &timing : pattern.timings) {
            const auto bytes = static_cast<double>(timing.bytes);
            const auto y = [&](double time_s) { return shows_rate ? bytes / time_s : time_s; };
            const SizeRange &range = range_of(pattern.ranges, timing.bytes);
            measured.points.push_back({bytes, y(timing.time.median()),
                                       chart::Range{y(timing.time.low()), y(timing.time.high())}});
            model.points.push_back({bytes, y(range.time_s(bytes)), {}, &range != previous});
            previous = &range;
        }
        plot.series.insert(plot.series.end(), {measured, model});
    }
    const std::uint64_t mark =
        shows_rate ? result.model.half_peak_bytes() : result.model.eager_limit.value_or(0);
    if (mark > 0)
        plot.x.marks = {
            {static_cast<double>(mark), shows_rate ? "half the bandwidth" : "eager limit"}};
    return plot;
}

} // namespace

std::string network_chart(const NetworkResult &result)
{
    chart::Sheet sheet("Network: " + describe_job(result), sheet_width);
    sheet.charts({chart_of(result, false), chart_of(result, true)});
    std::string notes = "Dots are measured medians, with their quartiles. Lines are the model, "
                        "time = latency + size / bandwidth, for each range.";
    for (const std::string &warning : result.warnings)
        notes += " " + warning;
    sheet.paragraph(notes);
    return sheet.document();
}

} // namespace tlog::cli::bench

#include "cli/chart/chart.h"

#include "cli/chart/scale.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tlog::cli::chart
{
namespace
{

constexpr double sheet_margin = 20, chart_gap = 30;
constexpr double tick_room = 75, tick_height = 32;
constexpr Stroke grid_line = {Color::faint}, mark_line = {Color::dim, 1, 4, 4};

// Returns the y below the title and the legend.
double draw_head(Svg &svg, Point corner, double width, std::string_view title,
                 const std::vector<Key> &keys)
{
    Point at = {corner.x, svg.paragraph(corner, title, width, Style::title) + 2};
    for (const Key &key : keys) {
        if (key.name.empty())
            continue;
        const std::string name = fitted(key.name, width - 15);
        if (at.x > corner.x && at.x + 15 + text_width(name) > corner.x + width)
            at = {corner.x, at.y + line_height};
        svg.box({at.x, at.y + 4}, {10, 10}, key.color);
        svg.text({at.x + 15, at.y + 13}, name, Style::dim);
        at.x += 30 + text_width(name);
    }
    return at.y + (at.x > corner.x ? line_height : 0) + 14;
}

// The ticks and marks of a horizontal axis, between `top` and `bottom`.
void draw_columns(Svg &svg, const Scale &x, const std::vector<Mark> &marks, Range extent,
                  double top, double bottom)
{
    const auto centre_of = [&](double at, std::string_view label) {
        const double half = text_width(label) / 2;
        return std::max(extent.low + half, std::min(at, extent.high - half));
    };
    double free_from = extent.low - 1;
    for (const auto &[value, label] : x.ticks()) {
        svg.line({{x(value), top}, {x(value), bottom}}, grid_line);
        const double centre = centre_of(x(value), label), half = text_width(label) / 2;
        if (centre - half < free_from)
            continue;
        svg.text({centre, bottom + 16}, label, Style::dim, Anchor::middle);
        free_from = centre + half + 6;
    }
    for (const Mark &mark : marks)
        if (x.reaches(mark.at)) {
            svg.line({{x(mark.at), top}, {x(mark.at), bottom}}, mark_line);
            svg.text({centre_of(x(mark.at), mark.label), top - 5}, mark.label, Style::dim,
                     Anchor::middle);
        }
}

void draw_rows(Svg &svg, const Scale &y, const std::vector<Mark> &marks, double left, double right)
{
    double last_label = HUGE_VAL;
    for (const auto &[value, label] : y.ticks()) {
        svg.line({{left, y(value)}, {right, y(value)}}, grid_line);
        if (last_label - y(value) < line_height)
            continue;
        svg.text({left - 7, y(value) + 4}, label, Style::dim, Anchor::end);
        last_label = y(value);
    }
    for (const Mark &mark : marks)
        if (y.reaches(mark.at)) {
            svg.line({{left, y(mark.at)}, {right, y(mark.at)}}, mark_line);
            svg.text({left + 5, y(mark.at) + 14}, mark.label, Style::dim);
        }
}

std::string tip_of(const LineChart &chart, const Series &series, const DataPoint &point)
{
    const auto text = [&](double value) { return value_text(value, chart.y.unit); };
    return fmt::format(
        "{}{}{} at {} {}", series.name.empty() ? "" : series.name + ": ", text(point.y),
        point.range ? fmt::format(" ({} to {})", text(point.range->low), text(point.range->high))
                    : "",
        chart.x.title, value_text(point.x, chart.x.unit));
}

void draw_series(Svg &svg, const LineChart &chart, const Series &series, const Scale &x,
                 const Scale &y)
{
    const auto is_shown = [&](const DataPoint &point) {
        return x.can_show(point.x) && y.can_show(point.y);
    };
    std::vector<Point> line, band;
    const auto end_line = [&] {
        svg.area(std::exchange(band, {}), series.color);
        if (series.line)
            svg.line(line, {series.color, series.dots ? 2 : 1.5, series.dashed ? 4.0 : 0, 5});
        line.clear();
    };
    for (const DataPoint &point : series.points) {
        if (point.after_gap || !is_shown(point))
            end_line();
        if (!is_shown(point))
            continue;
        const double at = x(point.x);
        line.push_back({at, y(point.y)});
        const auto [low, high] = point.range.value_or(Range{point.y, point.y});
        if (series.band)
            band.insert(band.begin() + std::ssize(band) / 2, {{at, y(low)}, {at, y(high)}});
        else if (point.range)
            svg.path(fmt::format("M{:.1f} {:.1f}h6m-3 0V{:.1f}m-3 0h6", at - 3, y(low), y(high)),
                     {series.color});
    }
    end_line();
    for (const DataPoint &point : series.points)
        if (series.dots && is_shown(point))
            svg.dot({x(point.x), y(point.y)}, series.points.size() > 16 ? 2.4 : 3.4, series.color,
                    tip_of(chart, series, point));
}

// Where each part of a bar begins and ends.
std::vector<Range> stacked(const Bar &bar)
{
    std::vector<Range> parts;
    Range whole;
    for (const double value : bar.parts) {
        const double part = std::isfinite(value) ? value : 0;
        parts.push_back(part < 0 ? Range{whole.low + part, whole.low}
                                 : Range{whole.high, whole.high + part});
        (part < 0 ? whole.low : whole.high) += part;
    }
    return parts;
}

std::vector<Key> visible_keys(const BarChart &chart, const Scale &x)
{
    std::vector<Key> keys;
    for (std::size_t key = 0; key < chart.keys.size(); key++)
        if (std::ranges::any_of(chart.bars, [&](const Bar &bar) {
                return key < bar.parts.size() && std::abs(x(bar.parts[key]) - x(0)) >= 0.3;
            }))
            keys.push_back(chart.keys[key]);
    return keys;
}

void draw_bar(Svg &svg, const BarChart &chart, const Bar &bar, const Scale &x, Range rows)
{
    const std::vector<Range> parts = stacked(bar);
    for (std::size_t key = 0; key < parts.size(); key++)
        if (const auto [low, high] = parts[key]; x(high) - x(low) >= 0.05)
            svg.box({x(low), rows.low}, {x(high) - x(low), rows.high - rows.low},
                    chart.keys.at(key).color,
                    chart.keys.at(key).name + (chart.keys.at(key).name.empty() ? "" : ": ") +
                        value_text(bar.parts[key], chart.unit));
    if (bar.range)
        svg.path(fmt::format("M{:.1f} {:.1f}v6m0-3H{:.1f}m0-3v6", x(bar.range->low),
                             (rows.low + rows.high) / 2 - 3, x(bar.range->high)),
                 {Color::ink, 1.2});
}

} // namespace

double LineChart::operator()(Svg &svg, Point corner, double width) const
{
    std::vector<Key> keys;
    std::vector<double> xs, ys;
    for (const Series &one : series) {
        keys.push_back({one.name, one.color});
        for (const DataPoint &point : one.points) {
            const Range range = point.range.value_or(Range{point.y, point.y});
            xs.push_back(point.x);
            ys.insert(ys.end(), {point.y, range.low, range.high});
        }
    }
    double top = draw_head(svg, corner, width, title, keys);
    if (!y.title.empty())
        top = svg.paragraph({corner.x, top - 6}, y.title, width, Style::dim) + 10;
    top += x.marks.empty() ? 0 : 10;
    const double bottom = top + height;

    Scale up(y, ys, height / tick_height);
    up.place(bottom, top);
    double left = corner.x;
    for (const Scale::Tick &tick : up.ticks())
        left = std::max(left, corner.x + text_width(tick.label) + 10);
    const double right = corner.x + width - 10;
    Scale along(x, xs, (right - left) / tick_room + 1);
    along.place(left, right);

    draw_rows(svg, up, y.marks, left, right);
    draw_columns(svg, along, x.marks, {corner.x, corner.x + width}, top, bottom);
    svg.text({(left + right) / 2, bottom + 34}, x.title, Style::dim, Anchor::middle);
    for (auto one = series.rbegin(); one != series.rend(); ++one)
        draw_series(svg, *this, *one, along, up);
    return bottom + (x.title.empty() ? 22 : 40);
}

double BarChart::operator()(Svg &svg, Point corner, double width) const
{
    constexpr double bar_height = 14, narrow = 600;
    double label_width = 0, note_width = 0;
    std::vector<double> values;
    for (const Bar &bar : bars) {
        label_width = std::max(label_width, text_width(bar.label) + 10);
        note_width = std::min(width / 3, std::max(note_width, text_width(bar.note) + 10));
        for (const Range &part : stacked(bar))
            values.insert(values.end(), {part.low, part.high});
        if (bar.range)
            values.insert(values.end(), {bar.range->low, bar.range->high});
    }
    const bool labels_above = width < narrow && label_width > 0.3 * width;
    label_width = labels_above ? 0 : std::min(label_width, 0.4 * width);
    const double left = corner.x + label_width, right = corner.x + width - note_width;
    Scale along({.unit = unit}, values, (right - left) / tick_room + 1);
    along.place(left, right);

    const double top =
        draw_head(svg, corner, width, title, visible_keys(*this, along)) + (marks.empty() ? 0 : 10);
    std::vector<double> tops;
    double bottom = top;
    for (const Bar &bar : bars) {
        tops.push_back(bottom + (bar.label.empty() ? 2 : labels_above ? 22 : 7));
        bottom = tops.back() + bar_height;
    }
    bottom += 7;
    draw_columns(svg, along, marks, {corner.x, corner.x + width}, top, bottom);
    for (std::size_t index = 0; index < bars.size(); index++) {
        const Bar &bar = bars[index];
        const double y = tops[index];
        draw_bar(svg, *this, bar, along, {y, y + bar_height});
        if (labels_above)
            svg.text({left, y - 4}, fitted(bar.label, width));
        else
            svg.text({left - 8, y + 11}, fitted(bar.label, label_width - 9), Style::plain,
                     Anchor::end);
        svg.text({corner.x + width, y + 11}, fitted(bar.note, note_width - 9), Style::dim,
                 Anchor::end);
    }
    return bottom + 22;
}

Sheet::Sheet(std::string title, double width) : title_(std::move(title)), width_(width)
{
    heading(title_);
}

void Sheet::heading(std::string_view text)
{
    y_ = svg_.paragraph({sheet_margin, y_ + 15}, text, width_ - 2 * sheet_margin, Style::heading) +
         3;
}

void Sheet::paragraph(std::string_view text)
{
    y_ = svg_.paragraph({sheet_margin, y_}, text, width_ - 2 * sheet_margin, Style::dim);
}

void Sheet::charts(const std::vector<Chart> &side_by_side)
{
    const double step =
        (width_ - 2 * sheet_margin + chart_gap) / static_cast<double>(side_by_side.size());
    Point corner = {sheet_margin, y_ + 10};
    for (const Chart &draw : side_by_side) {
        y_ = std::max(y_, draw(svg_, corner, step - chart_gap) + 8);
        corner.x += step;
    }
}

std::string Sheet::document() const
{
    return svg_.document({width_, y_ + 12}, title_);
}

} // namespace tlog::cli::chart

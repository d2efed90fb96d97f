// The one chart writer, for SVG files and for pages.
#pragma once

#include "cli/chart/svg.h"

#include <functional>
#include <optional>

namespace tlog::cli::chart
{

enum class Unit : std::uint8_t { number, seconds, bytes, bytes_per_second, fraction };

struct Range {
    double low = 0;
    double high = 0;
};

// A dashed line across the chart, if the axis reaches it.
struct Mark {
    double at = 0;
    std::string label = {};
};

// It spans the data, and 0 unless it is logarithmic.
struct Axis {
    std::string title = {};
    Unit unit = Unit::number;
    bool logarithmic = false;
    std::vector<double> ticks = {}; // in rising order; round ones if there are none
    std::vector<Mark> marks = {};
    std::optional<Range> span = {}; // exactly this instead, on a linear axis
};

// One that is not finite, or not above 0 on a logarithmic axis, is left out.
struct DataPoint {
    double x = 0;
    double y = 0;
    std::optional<Range> range = {}; // of y
    bool after_gap = false;          // no line leads to it
};

struct Series {
    std::string name = {}; // empty keeps it out of the legend
    Color color = Color::blue;
    std::vector<DataPoint> points = {};
    bool dots = true;
    bool line = true;
    bool dashed = false;
    bool band = false; // the ranges are a shaded area, and not whiskers
};

// Draws at a corner and in a width, and returns the y below it.
using Chart = std::function<double(Svg &svg, Point corner, double width)>;

struct LineChart {
    std::string title = {};
    Axis x = {};
    Axis y = {};
    std::vector<Series> series = {}; // the first is on top
    double height = 230;             // between the axes

    double operator()(Svg &svg, Point corner, double width) const;
};

struct Key {
    std::string name;
    Color color;
};

struct Bar {
    std::string label = {};         // empty joins it to the bar above
    std::vector<double> parts = {}; // one for each key; those below 0 stack to the left
    std::string note = {};          // at the right
    std::optional<Range> range = {};
};

// Horizontal, stacked bars.
struct BarChart {
    std::string title = {};
    Unit unit = Unit::number;
    std::vector<Key> keys = {}; // the legend has those that are named and in use
    std::vector<Bar> bars = {};
    std::vector<Mark> marks = {};

    double operator()(Svg &svg, Point corner, double width) const;
};

// An SVG file, filled from the top.
class Sheet
{
public:
    Sheet(std::string title, double width);

    void heading(std::string_view text);
    void paragraph(std::string_view text);
    void charts(const std::vector<Chart> &side_by_side);
    std::string document() const;

private:
    Svg svg_{Svg::file};
    std::string title_;
    double width_;
    double y_ = 0;
};

} // namespace tlog::cli::chart

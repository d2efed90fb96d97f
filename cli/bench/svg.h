// The few shapes that the benchmarks' charts are made of. All text is escaped here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tlog::cli::bench
{

// These stay apart under the common kinds of colour blindness.
namespace color
{
constexpr const char *blue = "#0072b2", *orange = "#d55e00", *green = "#009e73";
constexpr const char *grey = "#a6adb5", *faint = "#e3e6ea", *ink = "#22272e", *dim = "#5b6570";
} // namespace color

struct Point {
    double x = 0;
    double y = 0;
};

class Svg
{
public:
    void text(Point at, std::string_view words, const char *anchor = "start",
              const char *fill = color::ink);
    void heading(Point at, std::string_view words);
    // Returns the y below its last line.
    double paragraph(Point at, std::string_view words, std::size_t columns);
    void line(const std::vector<Point> &points, const char *stroke, double width = 1,
              bool dashed = false);
    void box(Point corner, Point size, const char *fill);
    void dot(Point at, const char *fill);
    void legend(Point at, const std::vector<std::pair<const char *, std::string>> &entries);

    std::string document(Point size, std::string_view title) const;

private:
    std::string body_;
};

} // namespace tlog::cli::bench

// The colours and the few shapes that charts are made of. All text is escaped here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tlog::cli::chart
{

// The hues follow Okabe and Ito's, which stay apart under the common kinds of colour blindness.
enum class Color : std::uint8_t {
    blue,
    orange,
    green,
    pink,
    amber,
    sky,
    indigo,
    wine,
    grey,
    faint,
    dim,
    ink,
    paper,
    // The states, in the colours of tlogview.
    computing,
    waiting,
    transfer,
    io,
    polling,
    idle,
    paused,
    tracer,
    finished_early,
    unfinished,
    first_heat
};

constexpr std::size_t series_colors = 8, heat_steps = 10;
Color series_color(std::size_t index); // grey past the last
Color heat(std::size_t step);          // from light to dark, so that it reads in grey too

// The name of a colour's variable in a page, and the style rules that define them all.
std::string variable_of(Color color);
std::string color_variables();

struct Point {
    double x = 0;
    double y = 0;
};

struct Stroke {
    Color color;
    double width = 1;
    double dash = 0; // 0 for a solid line
    double gap = 0;
};

enum class Anchor : std::uint8_t { start, middle, end };
enum class Style : std::uint8_t { plain, dim, title, heading };

constexpr double line_height = 17;
// An estimate, since the reader's font is unknown.
double text_width(std::string_view words, Style style = Style::plain);
std::string fitted(std::string_view words, double width);

class Svg
{
public:
    // In a page, colours follow its light or dark theme.
    enum Target : std::uint8_t { file, page };
    explicit Svg(Target target) : target_(target) {}

    void text(Point at, std::string_view words, Style style = Style::plain,
              Anchor anchor = Anchor::start);
    // Returns the y below its last line.
    double paragraph(Point corner, std::string_view words, double width, Style style);
    void line(const std::vector<Point> &points, const Stroke &stroke);
    void path(std::string_view commands, const Stroke &stroke);
    void area(const std::vector<Point> &outline, Color fill); // translucent
    // A `tip` is shown under the pointer.
    void box(Point corner, Point size, Color fill, std::string_view tip = {});
    void dot(Point at, double radius, Color fill, std::string_view tip = {});

    void begin_scaled(Point origin, double factor);
    void end_scaled();

    std::string document(Point size, std::string_view title) const;

private:
    std::string paint(Color color) const;

    Target target_;
    std::string body_;
};

} // namespace tlog::cli::chart

#include "cli/bench/svg.h"

#include "cli/escape.h"

#include <fmt/core.h>

namespace tlog::cli::bench
{
namespace
{

constexpr double line_height = 17, letter_width = 7;

std::string escaped(std::string_view words)
{
    std::string text;
    for (const char letter : printable(words))
        text += letter == '&'   ? "&amp;"
                : letter == '<' ? "&lt;"
                : letter == '>' ? "&gt;"
                                : std::string(1, letter);
    return text;
}

} // namespace

void Svg::text(Point at, std::string_view words, const char *anchor, const char *fill)
{
    body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", at.x,
                         at.y, anchor, fill, escaped(words));
}

void Svg::heading(Point at, std::string_view words)
{
    body_ += "<g font-size='14' font-weight='bold'>";
    text(at, words);
    body_ += "</g>\n";
}

double Svg::paragraph(Point at, std::string_view words, std::size_t columns)
{
    while (!words.empty()) {
        const std::size_t end = std::min(
            words.size() <= columns ? words.npos : words.rfind(' ', columns), words.size());
        text(at, words.substr(0, end), "start", color::dim);
        words.remove_prefix(std::min(end + 1, words.size()));
        at.y += line_height;
    }
    return at.y;
}

void Svg::line(const std::vector<Point> &points, const char *stroke, double width, bool dashed)
{
    body_ += "<polyline points='";
    for (const Point &point : points)
        body_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
    body_ += fmt::format("' fill='none' stroke='{}' stroke-width='{}'{}/>\n", stroke, width,
                         dashed ? " stroke-dasharray='4 3'" : "");
}

void Svg::box(Point corner, Point size, const char *fill)
{
    body_ += fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'/>\n",
                         corner.x, corner.y, size.x, size.y, fill);
}

void Svg::dot(Point at, const char *fill)
{
    body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.6' fill='{}'/>\n", at.x, at.y, fill);
}

void Svg::legend(Point at, const std::vector<std::pair<const char *, std::string>> &entries)
{
    for (const auto &[fill, label] : entries) {
        box({at.x, at.y - 10}, {11, 11}, fill);
        text({at.x + 16, at.y}, label);
        at.x += 30 + letter_width * static_cast<double>(label.size());
    }
}

std::string Svg::document(Point size, std::string_view title) const
{
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' "
        "viewBox='0 0 {0:.0f} {1:.0f}' font-family='sans-serif' font-size='12'>\n"
        "<title>{2}</title>\n<rect width='100%' height='100%' fill='white'/>\n{3}</svg>\n",
        size.x, size.y, escaped(title), body_);
}

} // namespace tlog::cli::bench

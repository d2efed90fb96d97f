#include "cli/chart/svg.h"

#include "cli/escape.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tlog::cli::chart
{
namespace
{

struct Shade {
    const char *name;
    unsigned light, dark;
};

// In the order of `Color`.
constexpr std::array<Shade, static_cast<std::size_t>(Color::first_heat) + heat_steps> palette = {{
    {"blue", 0x0072b2, 0x4aa8e8},       {"orange", 0xd55e00, 0xf5822a},
    {"green", 0x009e73, 0x14b386},      {"pink", 0xcc79a7, 0xcc79a7},
    {"amber", 0xe69f00, 0xe6b422},      {"sky", 0x56b4e9, 0x9ad4f5},
    {"indigo", 0x332288, 0x8070dd},     {"wine", 0x882255, 0xb04070},
    {"grey", 0xa6adb5, 0x6f7886},       {"faint", 0xe3e6ea, 0x313741},
    {"dim", 0x5b6570, 0x9ea8b6},        {"ink", 0x1c2430, 0xe4e8ee},
    {"paper", 0xffffff, 0x181b21},      {"computing", 0xc9d5e0, 0x435061},
    {"waiting", 0xe8711f, 0xf5822a},    {"transfer", 0x2b83c2, 0x4aa8e8},
    {"io", 0xcc79a7, 0xcc79a7},         {"polling", 0xf0d442, 0xf0e442},
    {"idle", 0xdfb67f, 0x94703c},       {"paused", 0xb9b2a4, 0x6b655a},
    {"tracer", 0x39424e, 0xc8cfd8},     {"early", 0xfbdcc4, 0x53372a},
    {"unfinished", 0x7d1128, 0xc8324f}, {"heat0", 0xfde9a9, 0x4a2338},
    {"heat1", 0xfdd276, 0x6c2238},      {"heat2", 0xfdb44e, 0x9d1c2c},
    {"heat3", 0xfb913b, 0xc52727},      {"heat4", 0xf36b2c, 0xe24325},
    {"heat5", 0xe24325, 0xf36b2c},      {"heat6", 0xc51f27, 0xfb913b},
    {"heat7", 0x9d0c2c, 0xfdb44e},      {"heat8", 0x6c062b, 0xfdd276},
    {"heat9", 0x35041f, 0xfde9a9},
}};

const Shade &shade_of(Color color)
{
    return palette.at(static_cast<std::size_t>(color));
}

double letter_width(Style style)
{
    return style == Style::heading ? 9 : style == Style::title ? 7.7 : 6.9;
}

std::string commands_of(const std::vector<Point> &points)
{
    std::string commands;
    for (const Point &point : points)
        commands += fmt::format("{}{:.1f} {:.1f}", commands.empty() ? 'M' : 'L', point.x, point.y);
    return commands;
}

std::string ending(const char *element, std::string_view tip)
{
    return tip.empty()
               ? "/>\n"
               : fmt::format("><title>{}</title></{}>\n", markup_text(abridged(tip, 200)), element);
}

} // namespace

Color series_color(std::size_t index)
{
    return static_cast<Color>(std::min(index, series_colors));
}

Color heat(std::size_t step)
{
    return static_cast<Color>(static_cast<std::size_t>(Color::first_heat) + step);
}

std::string variable_of(Color color)
{
    return std::string("--") + shade_of(color).name;
}

std::string color_variables()
{
    std::string light, dark;
    for (const Shade &shade : palette) {
        light += fmt::format("--{}:#{:06x};", shade.name, shade.light);
        dark += fmt::format("--{}:#{:06x};", shade.name, shade.dark);
    }
    // Paper is always light.
    return fmt::format(
        ":root{{color-scheme:light;{0}}}\n"
        "@media screen{{:root[data-theme=dark]:not([data-printing]){{color-scheme:dark;{1}}}}}\n"
        "@media screen and (prefers-color-scheme:dark){{"
        ":root:not([data-theme],[data-printing]){{color-scheme:dark;{1}}}}}\n",
        light, dark);
}

double text_width(std::string_view words, Style style)
{
    return letter_width(style) * static_cast<double>(display_width(printable(words)));
}

std::string fitted(std::string_view words, double width)
{
    const auto columns =
        static_cast<std::size_t>(std::max(8.0, width / letter_width(Style::plain)));
    // Marks that combine with a letter take bytes, but no width.
    const std::string text = abridged(words, 4 * columns);
    return display_width(text) <= columns ? text : abridged(words, columns - 1);
}

std::string Svg::paint(Color color) const
{
    return target_ == page ? "var(" + variable_of(color) + ")"
                           : fmt::format("#{:06x}", shade_of(color).light);
}

void Svg::text(Point at, std::string_view words, Style style, Anchor anchor)
{
    constexpr std::array anchors = {"", " text-anchor='middle'", " text-anchor='end'"};
    constexpr std::array fonts = {"", "", " font-weight='bold'",
                                  " font-weight='bold' font-size='14'"};
    if (!words.empty())
        body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' fill='{}'{}{}>{}</text>\n", at.x, at.y,
                             paint(style == Style::dim ? Color::dim : Color::ink),
                             anchors.at(static_cast<std::size_t>(anchor)),
                             fonts.at(static_cast<std::size_t>(style)), markup_text(words));
}

double Svg::paragraph(Point corner, std::string_view words, double width, Style style)
{
    const auto columns = static_cast<std::size_t>(std::max(8.0, width / letter_width(style)));
    const std::string whole = abridged(words, 2000);
    for (std::string_view rest = whole; !rest.empty();) {
        std::size_t end = fitting_prefix(rest, columns).size();
        if (const std::size_t space = rest.rfind(' ', end); end < rest.size() && space != rest.npos)
            end = space;
        text({corner.x, corner.y + 13}, rest.substr(0, end), style);
        corner.y += line_height;
        rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
    }
    return corner.y;
}

void Svg::line(const std::vector<Point> &points, const Stroke &stroke)
{
    path(commands_of(points) + (points.size() == 1 ? "h.1" : ""), stroke);
}

void Svg::path(std::string_view commands, const Stroke &stroke)
{
    if (!commands.empty())
        body_ += fmt::format("<path d='{}' fill='none' stroke='{}' stroke-width='{}'{}/>\n",
                             commands, paint(stroke.color), stroke.width,
                             stroke.dash > 0
                                 ? fmt::format(" stroke-dasharray='{} {}'", stroke.dash, stroke.gap)
                                 : "");
}

void Svg::area(const std::vector<Point> &outline, Color fill)
{
    if (!outline.empty())
        body_ += fmt::format("<path d='{}z' fill='{}' fill-opacity='0.18'/>\n",
                             commands_of(outline), paint(fill));
}

void Svg::box(Point corner, Point size, Color fill, std::string_view tip)
{
    body_ += fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'{}",
                         corner.x, corner.y, size.x, size.y, paint(fill), ending("rect", tip));
}

void Svg::dot(Point at, double radius, Color fill, std::string_view tip)
{
    body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='{}' fill='{}'{}", at.x, at.y, radius,
                         paint(fill), ending("circle", tip));
}

void Svg::begin_scaled(Point origin, double factor)
{
    body_ += fmt::format("<g transform='translate({:.1f} {:.1f}) scale({:.5f})'>\n", origin.x,
                         origin.y, factor);
}

void Svg::end_scaled()
{
    body_ += "</g>\n";
}

std::string Svg::document(Point size, std::string_view title) const
{
    const std::string frame =
        fmt::format("width='{0:.0f}' height='{1:.0f}' viewBox='0 0 {0:.0f} {1:.0f}' font-size='12' "
                    "stroke-linecap='round' stroke-linejoin='round'",
                    size.x, size.y);
    const std::string name = markup_text(abridged(title, 300));
    if (target_ == page)
        return fmt::format("<svg {} role='img' aria-label='{}'>\n{}</svg>\n", frame, name, body_);
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' {} font-family='sans-serif'>\n"
        "<title>{}</title>\n<rect width='100%' height='100%' fill='{}'/>\n{}</svg>\n",
        frame, name, paint(Color::paper), body_);
}

} // namespace tlog::cli::chart

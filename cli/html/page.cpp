#include "cli/html/page.h"

#include "analysis/wording/wording.h"
#include "cli/escape.h"
#include "config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <utility>

// The files of assets/.
extern const char *const tlog_page_style, *const tlog_page_script, *const tlog_widget_style,
                                                                       *const tlog_widget_script;

namespace tlog::cli
{
namespace
{

// In bytes.
constexpr std::size_t longest_name = 300, longest_paragraph = 2000;
constexpr std::size_t largest_table = 60'000, largest_section = 250'000, largest_body = 850'000;
constexpr std::size_t most_rows = 200;
// Charts are drawn at the size that they are shown in, so that their text is never small.
constexpr double full_width = 920, half_width = 444, phone_width = 358;

std::string escaped(std::string_view text, std::size_t bytes = longest_name)
{
    return markup_text(abridged(text, bytes));
}

std::string_view trimmed(std::string_view text)
{
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string small(std::string_view note)
{
    return note.empty() ? "" : "<p class='note'>" + escaped(note, longest_paragraph) + "</p>";
}

// The reports' sentences put a function's name in backquotes.
std::string with_code(std::string markup)
{
    for (std::size_t open = markup.find(" `"); open != std::string::npos;
         open = markup.find(" `", open + 1)) {
        const std::size_t close = markup.find('`', open + 2);
        if (close == std::string::npos)
            break;
        markup.replace(close, 1, "</code>").replace(open + 1, 1, "<code>");
    }
    return markup;
}

std::string id_of(std::string_view heading)
{
    std::string id;
    for (const unsigned char letter : heading.substr(0, 40))
        if (std::isalnum(letter))
            id += static_cast<char>(std::tolower(letter));
        else if (!id.ends_with('-'))
            id += '-';
    return id;
}

std::string attributes_of(const HtmlPage::Cell &cell, std::string classes)
{
    std::string style;
    if (cell.efficiency && std::isfinite(*cell.efficiency)) {
        classes += " shaded";
        style += fmt::format("--good:{:.2f};", std::clamp(2 * *cell.efficiency - 1, 0.0, 1.0));
    }
    if (cell.share && std::isfinite(*cell.share)) {
        classes += " bar";
        style += fmt::format("--share:{:.1f}%;", 100 * std::clamp(*cell.share, 0.0, 1.0));
    }
    if (const std::size_t indent = cell.text.find_first_not_of(' ');
        indent > 0 && indent != std::string::npos)
        style += fmt::format("--indent:{};", std::min<std::size_t>(indent, 40));
    return fmt::format(" class='{}'{}", classes, style.empty() ? "" : " style='" + style + "'");
}

std::string row_of(std::string_view layout, const HtmlPage::Cells &cells, const char *element)
{
    std::string row = "<tr>";
    for (std::size_t column = 0; column < layout.size(); column++) {
        const HtmlPage::Cell cell = column < cells.size() ? cells[column] : "";
        const char *kind = layout[column] == 'r' ? "r" : layout[column] == 'l' ? "l" : "name";
        row += fmt::format("<{0}{1}>{2}</{0}>", element, attributes_of(cell, kind),
                           escaped(trimmed(cell.text)));
    }
    return row + "</tr>\n";
}

std::string drawn(const chart::Chart &draw, double width)
{
    chart::Svg svg(chart::Svg::page);
    const double height = draw(svg, {0, 0}, width);
    const auto *lines = draw.target<chart::LineChart>();
    const auto *bars = draw.target<chart::BarChart>();
    const std::string title = lines ? lines->title : bars ? bars->title : "";
    return svg.document({width, height}, title.empty() ? "Chart" : title);
}

} // namespace

Option html_option()
{
    return {"--html", "", "Write a page for a browser; -o FILE.html implies it"};
}

bool wants_html(const Arguments &arguments)
{
    for (const std::string other : {"--json", "--csv"})
        if (arguments.has(other)) {
            if (arguments.has("--html"))
                throw UsageError("choose either " + other + " or --html");
            return false;
        }
    const std::string ending =
        id_of(std::filesystem::path(arguments.get("--output").value_or("")).extension().string());
    return arguments.has("--html") || ending == "-html" || ending == "-htm";
}

HtmlPage::Cell HtmlPage::efficiency_cell(std::optional<double> efficiency)
{
    Cell cell = efficiency ? wording::percent(*efficiency) : "unknown";
    cell.efficiency = efficiency;
    return cell;
}

HtmlPage::HtmlPage(std::string_view command, bool every_row)
    : command_(markup_text(command)), every_row_(every_row)
{
}

std::size_t HtmlPage::shown(std::size_t count, std::size_t limit) const
{
    const std::size_t most = every_row_ ? most_rows : 2 * limit;
    return count <= most + 1 ? count : most;
}

void HtmlPage::add(const std::string &markup)
{
    const std::size_t size = body_.size() - widget_bytes_ + markup.size();
    if (size <= std::min(largest_body, section_begin_ + largest_section))
        body_ += markup + '\n';
    else if (!std::exchange(is_cut_, true))
        body_ += small("Parts of this section are left out, to keep the page small; --json has "
                       "all figures.");
}

void HtmlPage::title(std::string_view text, std::string_view note)
{
    if (header_.empty()) {
        title_ = escaped(text);
        header_ = fmt::format("<h1>{}</h1>{}", title_, small(note));
    } else {
        add(fmt::format("<div class='title'><h3>{}</h3>{}</div>", escaped(text), small(note)));
    }
}

void HtmlPage::heading(std::string_view text, std::string_view note)
{
    std::string id = id_of(text);
    if (ids_.contains(id))
        id += std::to_string(ids_.size());
    ids_.insert(id);
    body_ += fmt::format("</section>\n<section id='{}'><div class='heading'><h2>{}</h2>{}</div>\n",
                         id, escaped(text), small(abridged(note, longest_name)));
    contents_ += fmt::format("<a href='#{}'>{}</a>\n", id, escaped(text, 60));
    section_begin_ = body_.size() - widget_bytes_;
    is_cut_ = false;
}

void HtmlPage::paragraph(std::string_view label, std::string_view text)
{
    // A text report continues a named fact below a blank label of the same width.
    constexpr std::size_t narrowest_name = 10, plain_indent = 3;
    if (text.empty())
        return;
    const std::string_view name = trimmed(label);
    const std::string words = with_code(" " + escaped(text, longest_paragraph)).substr(1);
    if (name == "-")
        add("<p class='item'>" + words + "</p>");
    else if (!name.empty() || label.size() >= narrowest_name)
        add(fmt::format("<dl{}><dt>{}</dt><dd>{}</dd></dl>",
                        name == "Warning" ? " class='warning'" : "",
                        escaped(name.substr(0, name.find_last_not_of(':') + 1)), words));
    else if (label.size() > plain_indent)
        add(fmt::format("<p class='indented' style='--indent:{}'>{}</p>", label.size() - 2, words));
    else
        add("<p>" + words + "</p>");
}

void HtmlPage::table(std::string_view layout, std::vector<Row> rows, std::size_t left_out)
{
    std::vector<Cells> cells;
    cells.reserve(rows.size());
    for (const Row &row : rows)
        cells.emplace_back(row.begin(), row.end());
    shaded_table(layout, cells, left_out);
}

void HtmlPage::shaded_table(std::string_view given_layout, const std::vector<Cells> &rows,
                            std::size_t left_out)
{
    // Only long names may be broken, and need room kept for them.
    constexpr std::size_t longest_unbroken = 24;
    std::string layout(given_layout), body;
    for (std::size_t column = 0; column < layout.size(); column++)
        if (layout[column] != 'r')
            layout[column] =
                std::ranges::any_of(rows,
                                    [&](const Cells &row) {
                                        return column < row.size() &&
                                               row[column].text.size() > longest_unbroken;
                                    })
                    ? 'L'
                    : 'l';
    std::size_t next = 1;
    for (; next < rows.size() && body.size() < largest_table; next++)
        body += row_of(layout, rows[next], "td");
    left_out += rows.size() - next;
    add(fmt::format(
        "<div class='table'><table>\n<thead>{}</thead>\n<tbody>{}</tbody></table></div>{}",
        row_of(layout, rows.at(0), "th"), body,
        left_out == 0
            ? ""
            : small(wording::number(left_out) + " more left out; --json has all figures.")));
}

void HtmlPage::note(std::string_view text)
{
    add(small(text));
}

void HtmlPage::tiles(const std::vector<Tile> &tiles)
{
    std::string markup;
    for (const Tile &tile : tiles)
        markup += fmt::format(
            "<div{}><span>{}</span><b style='--letters:{}'>{}</b><small>{}</small></div>\n",
            attributes_of(tile.figure, "tile"), escaped(tile.label), tile.figure.text.size() + 1,
            escaped(tile.figure.text), escaped(tile.note));
    add("<div class='tiles'>" + markup + "</div>");
}

void HtmlPage::charts(const std::vector<chart::Chart> &charts)
{
    const bool is_alone = charts.size() == 1;
    std::string markup;
    for (const chart::Chart &draw : charts)
        markup +=
            fmt::format("<figure><div class='wide'>{}</div><div class='narrow'>{}</div></figure>",
                        drawn(draw, is_alone ? full_width : half_width), drawn(draw, phone_width));
    add(fmt::format("<div class='charts{}'>{}</div>", is_alone ? "" : " pairs", markup));
}

void HtmlPage::begin_card()
{
    body_ += "<article>";
}

void HtmlPage::end_card()
{
    body_ += "</article>\n";
}

void HtmlPage::listing(std::size_t first_line, const std::vector<std::string> &lines,
                       std::size_t marked)
{
    std::string markup;
    for (std::size_t line = first_line; line < first_line + lines.size(); line++)
        markup += fmt::format("<{0} data-line='{1}'>{2}\n</{0}>", line == marked ? "mark" : "span",
                              line, escaped(lines[line - first_line]));
    add("<pre>" + markup + "</pre>");
}

void HtmlPage::widget(std::string_view name, std::string_view json, bool is_picture)
{
    if (is_cut_ && !is_picture)
        return;
    const std::string data = script_safe(json);
    if (widget_bytes_ + data.size() > most_widget_bytes)
        return note("This picture is left out, to keep the page small.");
    widget_bytes_ += data.size();
    body_ += fmt::format(
        "<div class='widget' data-widget='{}'>"
        "<script type='application/json'>{}</script>"
        "{}"
        "</div>\n",
        name, data,
        is_picture ? "<noscript><p class='note'>This picture needs JavaScript.</p></noscript>"
                   : "");
}

void HtmlPage::write(Output &output) const
{
    // The policy makes the browser refuse any request, whatever the page holds.
    output.write(fmt::format(
        R"(<!DOCTYPE html>
<html lang='en'>
<head>
<meta charset='utf-8'>
<meta http-equiv='Content-Security-Policy' content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name='viewport' content='width=device-width, initial-scale=1'>
<link rel='icon' href='data:,'>
<title>{title} · {command}</title>
<style>
{colors}{style}{widget_style}</style>
</head>
<body>
<header><p class='command'>{command}</p>{header}</header>
<nav aria-label='Contents'>
{contents}</nav>
<main>
<section id='top'>
{body}</section>
</main>
<footer>Written by tlog {version}. This file holds all that it shows, and needs no network.</footer>
<script type='module'>
{script}{widgets}</script>
</body>
</html>
)",
        fmt::arg("title", title_), fmt::arg("command", command_),
        fmt::arg("colors", chart::color_variables()), fmt::arg("style", tlog_page_style),
        fmt::arg("header", header_), fmt::arg("contents", contents_), fmt::arg("body", body_),
        fmt::arg("version", PACKAGE_VERSION),
        fmt::arg("widget_style", widget_bytes_ > 0 ? tlog_widget_style : ""),
        fmt::arg("widgets", widget_bytes_ > 0 ? tlog_widget_script : ""),
        fmt::arg("script", tlog_page_script)));
}

} // namespace tlog::cli

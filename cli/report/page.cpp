#include "cli/report/page.h"

#include "analysis/names/shorten.h"
#include "analysis/wording/wording.h"
#include "cli/escape.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

namespace tlog::cli
{
namespace
{

constexpr std::size_t gutter = 2;
constexpr std::size_t narrowest_column = 16;
constexpr const char *bold = "1", *faint = "2";

// Cuts out the middle, since a site's line stands at its end.
std::string shortened(const std::string &text, std::size_t columns)
{
    const std::size_t width = display_width(text);
    if (width <= columns)
        return text;
    const std::size_t tail = (columns - 3) / 2;
    // One column more, in case the cut falls within a wide character.
    return std::string(fitting_prefix(text, columns - 3 - tail)) + "..." +
           text.substr(fitting_prefix(text, width - tail + 1).size());
}

bool wants_styles()
{
    const char *no_color = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
    return !(no_color && *no_color) && terminal && std::string_view(terminal) != "dumb";
}

// Where a line of `columns` ends: at a space, but not between a figure and its unit or a rank and
// its number, or else within a word that is too long.
std::size_t line_end(std::string_view text, std::size_t columns)
{
    const std::size_t fits = fitting_prefix(text, columns).size();
    if (fits == text.size())
        return fits;
    const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
    for (std::size_t space = fits; space > 0; space--) {
        if (text[space] != ' ' || space + 1 == text.size())
            continue;
        const bool binds = is_digit(text[space - 1]) || text.substr(0, space).ends_with("ank");
        if (!binds || fits - space > 30)
            return space;
    }
    return fits;
}

std::string without_outer_namespaces(std::string_view text)
{
    return without_namespaces(text, 1);
}

std::string without_any_namespace(std::string_view text)
{
    return without_namespaces(text, 0);
}

// Shortens the cells of a column that are too wide, unless two would become alike.
void shorten_cells(std::vector<Page::Row> &rows, std::size_t column, std::size_t columns,
                   std::string (*shorten)(std::string_view))
{
    std::map<std::string, std::vector<std::string *>> groups;
    for (Page::Row &row : rows)
        groups[shorten(row[column])].push_back(&row[column]);
    for (const auto &[shorter, cells] : groups) {
        const std::string longer = *cells[0];
        if (display_width(longer) > columns &&
            std::ranges::all_of(cells, [&](const std::string *cell) { return *cell == longer; }))
            for (std::string *cell : cells)
                *cell = shorter;
    }
}

std::vector<std::size_t> widths_of(const std::vector<Page::Row> &rows)
{
    std::vector<std::size_t> widths(rows[0].size());
    for (const Page::Row &row : rows)
        for (std::size_t column = 0; column < row.size(); column++)
            widths[column] = std::max(widths[column], display_width(row[column]));
    return widths;
}

std::size_t table_width(const std::vector<std::size_t> &widths)
{
    return std::accumulate(widths.begin(), widths.end(), gutter * widths.size());
}

std::vector<std::size_t> narrowed(std::vector<std::size_t> widths, std::string_view layout)
{
    for (std::size_t total = table_width(widths); total > page_width; total--) {
        std::size_t *widest = nullptr;
        for (std::size_t column = 0; column < widths.size(); column++)
            if ((layout[column] == 'L' || layout[column] == 'B') &&
                widths[column] > (widest ? *widest : narrowest_column))
                widest = &widths[column];
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

// Where a cell's line of `columns` ends: best between the steps of a path, else between words.
std::size_t cell_end(std::string_view text, std::size_t columns)
{
    const std::size_t fits = fitting_prefix(text, columns).size();
    for (const std::string_view gap : {" ›", " (", " "})
        if (const std::size_t at = text.rfind(gap, fits);
            fits < text.size() && at != std::string_view::npos && at > fits / 2)
            return at;
    return fits;
}

} // namespace

TextPage::TextPage(Output &output, bool every_row)
    : output_(output), every_row_(every_row), has_styles_(output.is_terminal() && wants_styles())
{
}

std::size_t TextPage::shown(std::size_t count, std::size_t limit) const
{
    // A line about one more row would take that row's place.
    return every_row_ || count <= limit + 1 ? count : limit;
}

void TextPage::blank_line()
{
    line("");
}

void TextPage::title(std::string_view text, std::string_view note)
{
    const std::string right = shortened(printable(note), page_width * 2 / 3);
    const std::size_t room = page_width - display_width(right);
    const std::string left =
        every_row_ ? printable(text) : shortened(printable(text), room - gutter);
    const std::size_t gap = room - std::min(display_width(left), room - gutter);
    line(styled(bold, left) + std::string(gap, ' ') + right);
}

void TextPage::heading(std::string_view text, std::string_view note)
{
    blank_line();
    line(styled(bold, printable(text)) + (note.empty() ? "" : " (" + printable(note) + ")"));
}

void TextPage::paragraph(std::string_view label, std::string_view text)
{
    const std::string whole = printable(text);
    std::string margin = printable(label);
    const std::size_t indent = display_width(margin);
    for (std::string_view rest = whole; !rest.empty(); margin.assign(indent, ' ')) {
        const std::size_t end = line_end(rest, page_width - indent);
        line(margin + std::string(rest.substr(0, end)));
        rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
    }
}

void TextPage::table(std::string_view given_layout, std::vector<Row> rows, std::size_t left_out)
{
    std::string layout(given_layout);
    for (Row &row : rows) {
        row.resize(layout.size());
        std::ranges::transform(row, row.begin(), printable);
    }
    std::vector<std::string> below(rows.size());
    if (const std::size_t column = layout.find('B');
        column != std::string::npos && !every_row_ && table_width(widths_of(rows)) > page_width) {
        const std::string header = rows[0][column];
        for (std::size_t index = 0; index < rows.size(); index++) {
            if (index > 0 && !rows[index][column].empty())
                below[index] = header + " " + rows[index][column];
            rows[index].erase(rows[index].begin() + static_cast<std::ptrdiff_t>(column));
        }
        layout.erase(column, 1);
    }
    const std::vector<std::size_t> widths = narrowed(widths_of(rows), layout);
    std::size_t indent = page_width;
    for (std::size_t column = 0, left = 0; column < widths.size(); left += widths[column++]) {
        left += gutter;
        if (layout[column] != 'r')
            indent = std::min(indent, left);
        if (layout[column] != 'L' || every_row_)
            continue;
        for (const auto step :
             {without_arguments, without_template_arguments, without_outer_namespaces})
            shorten_cells(rows, column, widths[column], step);
        shorten_cells(rows, column, page_width - std::min(left, page_width / 2),
                      without_any_namespace);
    }
    for (std::size_t index = 0; index < rows.size(); index++) {
        table_row(layout, widths, rows[index], index == 0);
        if (!below[index].empty())
            table_row("lL", {std::min(indent, page_width / 4) - gutter, 0}, {"", below[index]},
                      false);
    }
    if (left_out)
        line("  and " + wording::number(left_out) + " more; --all shows them");
}

void TextPage::table_row(std::string_view layout, const std::vector<std::size_t> &widths,
                         const Row &row, bool is_header)
{
    constexpr std::size_t longest_cell = 400;
    std::string text;
    const auto end_line = [&] {
        text.erase(text.find_last_not_of(' ') + 1);
        line(is_header ? styled(faint, text) : text);
        text.clear();
    };
    for (std::size_t column = 0, left = 0; column < row.size(); left += widths[column++]) {
        left += gutter;
        if (row[column].empty())
            continue;
        const std::string cell = every_row_ ? row[column] : shortened(row[column], longest_cell);
        const std::size_t width = display_width(cell);
        std::size_t start = layout[column] == 'r' ? left + widths[column] - width : left;
        if (display_width(text) + gutter > start && !every_row_)
            end_line();
        // A cell that is alone on its line may move left to stay whole.
        const std::size_t leftmost = std::min(start, page_width / 4);
        if (start + width > page_width && !every_row_ && start > leftmost) {
            if (!text.empty())
                end_line();
            start = std::max(leftmost, page_width - std::min(width, page_width));
        }
        text.append(std::max(gutter, start - std::min(start, display_width(text))), ' ');
        std::string_view rest = cell;
        const std::size_t indent =
            std::min(start + cell.find_first_not_of(' ') + 2, page_width / 2);
        while (!every_row_ && display_width(text) + display_width(rest) > page_width) {
            const std::size_t end = cell_end(rest, page_width - display_width(text));
            text += rest.substr(0, end);
            rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
            end_line();
            text.assign(indent, ' ');
        }
        text += rest;
    }
    end_line();
}

void TextPage::line(std::string text)
{
    text.erase(text.find_last_not_of(' ') + 1);
    output_.write(text + '\n');
}

std::string TextPage::styled(const char *code, const std::string &text) const
{
    return has_styles_ ? std::string("\033[") + code + "m" + text + "\033[0m" : text;
}

} // namespace tlog::cli

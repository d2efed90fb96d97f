// Lays out headings, paragraphs and tables in 100 columns. All text is made printable here.
#pragma once

#include "cli/output.h"

#include <vector>

namespace tlog::cli
{

constexpr std::size_t page_width = 100;

class Page
{
public:
    using Row = std::vector<std::string>;

    Page(Output &output, bool every_row);

    // How many of `count` rows to show, when `limit` keep the report short.
    std::size_t shown(std::size_t count, std::size_t limit) const;
    bool shows_all() const { return every_row_; }

    void blank_line();
    // A bold line, with a plain note at its right end.
    void title(std::string_view text, std::string_view note = {});
    void heading(std::string_view text, std::string_view note = {});
    // Later lines are indented as far as the label is wide.
    void paragraph(std::string_view label, std::string_view text);
    // The first row is the header, and `left_out` rows are mentioned below. `layout` has a letter
    // for each column: l and r align it. In a table that is too wide, a column B moves below each
    // row, after its header. A column L shrinks: its names are shortened, and after a cell that
    // still runs over, the row goes on in the next line. With `every_row`, a row stays one line.
    void table(std::string_view given_layout, std::vector<Row> rows, std::size_t left_out = 0);

private:
    void table_row(std::string_view layout, const std::vector<std::size_t> &widths, const Row &row,
                   bool is_header);
    void line(std::string text);
    std::string styled(const char *code, const std::string &text) const;

    Output &output_;
    bool every_row_;
    bool has_styles_;
};

} // namespace tlog::cli

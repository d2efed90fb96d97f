// Headings, paragraphs and tables, for a terminal or, in cli/html/, for a browser.
#pragma once

#include "cli/output.h"

#include <vector>

namespace tlog::cli
{

constexpr std::size_t page_width = 100;

// It takes any bytes as text, and makes them printable.
class Page
{
public:
    using Row = std::vector<std::string>;

    virtual ~Page() = default;

    // How many of `count` rows to show, when `limit` keep the report short.
    virtual std::size_t shown(std::size_t count, std::size_t limit) const = 0;
    virtual bool shows_all() const = 0;
    // If not, a section may draw with characters.
    virtual bool has_charts() const { return false; }

    virtual void blank_line() = 0;
    // A bold line, with a plain note at its right end.
    virtual void title(std::string_view text, std::string_view note = {}) = 0;
    virtual void heading(std::string_view text, std::string_view note = {}) = 0;
    // Later lines are indented as far as the label is wide.
    virtual void paragraph(std::string_view label, std::string_view text) = 0;
    // The first row is the header, and `left_out` rows are mentioned below. `layout` has a letter
    // for each column: l and r align it. In a table that is too wide, a column B moves below each
    // row, after its header. A column L shrinks: its names are shortened, and after a cell that
    // still runs over, the row goes on in the next line. With `every_row`, a row stays one line.
    virtual void table(std::string_view layout, std::vector<Row> rows,
                       std::size_t left_out = 0) = 0;
};

// Lays them out in 100 columns.
class TextPage : public Page
{
public:
    TextPage(Output &output, bool every_row);

    std::size_t shown(std::size_t count, std::size_t limit) const override;
    bool shows_all() const override { return every_row_; }

    void blank_line() override;
    void title(std::string_view text, std::string_view note = {}) override;
    void heading(std::string_view text, std::string_view note = {}) override;
    void paragraph(std::string_view label, std::string_view text) override;
    void table(std::string_view given_layout, std::vector<Row> rows,
               std::size_t left_out = 0) override;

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

// A page for a browser: one file that needs no network, and whose size has a bound.
#pragma once

#include "cli/chart/chart.h"
#include "cli/command.h"
#include "cli/report/page.h"

#include <set>

namespace tlog::cli
{

// --html, which wants_html() reads.
Option html_option();
// With --html, or with an --output that ends in .html and no other format. Throws UsageError.
bool wants_html(const Arguments &arguments);

// The first title is the page's, and each heading starts a section. Texts that are very long are
// abridged. Rows and charts that no longer fit are left out, and the page says so.
class HtmlPage : public Page
{
public:
    struct Cell {
        Cell(std::string words) : text(std::move(words)) {}
        Cell(const char *words) : text(words) {}

        std::string text;                 // leading spaces indent it
        std::optional<double> efficiency; // shades it, from red at 0.5 to green at 1
        std::optional<double> share;      // from 0 to 1: a bar behind the text
    };
    using Cells = std::vector<Cell>;
    static Cell efficiency_cell(std::optional<double> efficiency); // "83 %", or "unknown"

    struct Tile {
        std::string label;
        Cell figure;
        std::string note = {};
    };

    // `command` stands above the title, as in "tlog report".
    HtmlPage(std::string_view command, bool every_row);

    std::size_t shown(std::size_t count, std::size_t limit) const override;
    bool shows_all() const override { return every_row_; }
    bool has_charts() const override { return true; }

    void blank_line() override {}
    void title(std::string_view text, std::string_view note = {}) override;
    void heading(std::string_view text, std::string_view note = {}) override;
    // A label makes it a named fact, and "-" an item of a list. "Warning" stands out.
    void paragraph(std::string_view label, std::string_view text) override;
    void table(std::string_view layout, std::vector<Row> rows, std::size_t left_out = 0) override;

    void shaded_table(std::string_view given_layout, const std::vector<Cells> &rows,
                      std::size_t left_out = 0);
    void note(std::string_view text);           // small print
    void tiles(const std::vector<Tile> &tiles); // the main figures, in large type
    // One chart fills the width; more stand two in a row, or on a phone one below the other.
    void charts(const std::vector<chart::Chart> &charts);

    // A frame around what comes between them, such as a finding.
    void begin_card();
    void end_card();
    // Lines of a file, of which one is marked.
    void listing(std::size_t first_line, const std::vector<std::string> &lines, std::size_t marked);
    // What assets/widgets.js makes from `json`. The caller bounds that.
    void widget(std::string_view name, std::string_view json, bool is_picture = true);

    void write(Output &output) const;

private:
    void add(const std::string &markup);

    std::string command_;
    bool every_row_;
    std::string title_, header_, contents_, body_;
    std::size_t widget_bytes_ = 0; // of body_
    std::set<std::string> ids_;
    std::size_t section_begin_ = 0; // in body_, without the widgets
    bool is_cut_ = false;           // something did not fit into this section
};

// Of all the widgets' JSON together. The rest of a page takes less than 1 MB.
constexpr std::size_t most_widget_bytes = 2'000'000;

} // namespace tlog::cli

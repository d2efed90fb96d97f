// The sections about the ways from the program's code to MPI.
#include "analysis/measure/call_tree.h"
#include "analysis/wording/places.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <algorithm>

namespace tlog::cli
{

void write_call_tree(const Report &report, Page &page)
{
    constexpr std::size_t rows_shown = 14, deepest_indent = 12;
    constexpr double least_share = 0.02;
    const std::vector<CallTreeRow> tree =
        call_tree(report.trace, report.figures.summary, page.shows_all());
    if (tree.empty())
        return;
    // No callee takes longer than its caller, so the longest rows form a tree too.
    std::vector<double> times_s;
    double total_s = 0;
    for (const CallTreeRow &row : tree) {
        times_s.push_back(row.time_s);
        total_s += row.depth == 0 ? row.time_s : 0;
    }
    std::ranges::sort(times_s, std::greater());
    const std::size_t most = page.shown(tree.size(), rows_shown);
    const double least_s =
        most == tree.size()
            ? 0
            : std::min(times_s[0], std::max(times_s[most - 1], least_share * total_s));

    std::vector<Page::Row> rows = {{"time", "waiting", "calls", ""}};
    for (const CallTreeRow &row : tree)
        if (row.time_s >= least_s && rows.size() <= most)
            rows.push_back({wording::duration(row.time_s), duration_cell(row.wait_s),
                            wording::number(row.calls),
                            std::string(2 * std::min(row.depth, deepest_indent), ' ') + row.label});
    page.heading("Call tree", "time in MPI, " + summed_over(report));
    std::string layout = "rrrL";
    drop_waiting(report, layout, rows);
    page.table(layout, rows, tree.size() + 1 - rows.size());
}

void write_missing_lines(const Trace &trace, std::span<const ProfileRow *> rows, Page &page)
{
    constexpr std::size_t notes_shown = 2;
    constexpr double least_share = 0.01; // of the first row's time
    std::vector<std::string> notes;
    for (const ProfileRow *row : rows)
        if (std::string note = wording::why_no_line(trace, row->place);
            !note.empty() && (page.shows_all() || row->time_s >= least_share * rows[0]->time_s) &&
            std::ranges::find(notes, note) == notes.end())
            notes.push_back(std::move(note));
    for (std::size_t i = 0; i < page.shown(notes.size(), notes_shown); i++)
        page.paragraph("  ", notes[i]);
}

} // namespace tlog::cli

// The parts of the text report that only a summary has.
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"
#include "cli/summaries.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli
{

using namespace wording;

void drop_waiting(const Report &report, std::string &layout, std::vector<Page::Row> &rows)
{
    for (std::size_t column = layout.size(); report.whole_run && column-- > 0;) {
        const std::string &title = rows.front()[column];
        if (title != "waiting" && title != "caused wait" && title != "mean latency")
            continue;
        layout.erase(column, 1);
        for (Page::Row &row : rows)
            if (column < row.size())
                row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
    }
}

void write_summary_note(const Report &report, Page &page)
{
    if (!report.whole_run)
        return;
    page.paragraph("  Summary     ",
                   fmt::format("These are totals, which cannot tell waiting from transfer; {}.",
                               options_for_events(report.trace)));
    std::string digits;
    for (const TimeBin &bin : report.figures.summary.over_time)
        digits += bin.efficiency
                      ? static_cast<char>('0' + std::min(9.0, 10 * bin.efficiency->parallel))
                      : '-';
    const char *dashes = digits.find('-') == std::string::npos ? "" : "; a dash means unknown";
    if (!page.has_charts() && digits.find_first_not_of('-') != std::string::npos)
        page.paragraph("  Over time   ",
                       fmt::format("{} (parallel efficiency, in tenths{})", digits, dashes));
}

void write_last_seconds(const Report &report, Page &page)
{
    const Totals *totals = report.whole_run ? &*report.trace.totals : nullptr;
    if (!totals || totals->lacks_channels || totals->has_moved_on)
        return;
    const Assessment &last = report.whole_run->last_seconds;
    const Selection selection{last.summary.range, report.selection.ranks};
    const Report recent{report.trace, selection, last};
    if (last.summary.runtime_s <= 0 ||
        any_rank_misses_part_of(report.trace, selection, selection.range))
        return;
    page.heading("The last " + duration(last.summary.runtime_s),
                 "traced in full; all else is of the whole run");
    page.paragraph("  Time           ", shares_of_time(recent));
    write_causes_of_waiting(recent, page);
}

} // namespace tlog::cli

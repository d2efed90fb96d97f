// The overlap benchmark as a table and as a bar chart.
#include "analysis/wording/wording.h"
#include "cli/bench/overlap.h"
#include "cli/chart/chart.h"
#include "cli/report/page.h"

#include <fmt/core.h>

namespace tlog::cli::bench
{
namespace
{

using namespace wording;

constexpr double chart_width = 900;

// A wider figure would push the table off the page.
std::string spread_of(const Spread &time)
{
    return time.relative() < 0.995 ? fmt::format("{:.0f}%", 100 * time.relative()) : "!!!";
}

// A job that fails in a later turn leaves its cases with fewer than were asked for.
std::string repetitions_of(const OverlapResult &result)
{
    const auto wanted = static_cast<std::size_t>(result.settings.repetitions);
    std::size_t fewest = wanted;
    for (const Comparison &comparison : result.comparisons)
        for (const Case &one : comparison.cases)
            fewest = std::min(fewest, one.times[overlapped].samples.size());
    return fewest == wanted ? std::to_string(wanted) : fmt::format("{} to {}", fewest, wanted);
}

void print_comparison(Page &page, const Comparison &comparison)
{
    const Verdict verdict = judge(comparison);
    const bool is_short = verdict.baseline->times[sequential].median() < 1e-3;
    page.heading(describe(comparison), is_short ? "microseconds" : "milliseconds");
    std::vector<Page::Row> rows = {{"progress", "cores", "threads", "blocking", "start+wait",
                                    "work", "block, work", "overlapped", "OSU", "change"}};
    for (const Case &one : comparison.cases) {
        Page::Row row = {one.variant.progress, one.variant.cores,
                         fmt::format("{} {}", one.threads, one.variant.schedule)};
        for (const Figure figure : {blocking, nonblocking, work, sequential, overlapped}) {
            const Spread &time = one.times[figure];
            const double value = time.median() * (is_short ? 1e6 : 1e3);
            const int decimals = value < 1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0;
            row.push_back(fmt::format("{:.{}f} {:>3}", value, decimals, spread_of(time)));
        }
        row.push_back(fmt::format("{:.0f} %", 100 * one.osu_overlap()));
        row.push_back(comparison.oversubscribed ? "-" : change(one, *verdict.baseline));
        rows.push_back(row);
    }
    page.table("lllrrrrrrr", rows);
    page.blank_line();
    page.paragraph("  ", verdict.text);
}

chart::BarChart bars_of(const Comparison &comparison)
{
    const Verdict verdict = judge(comparison);
    chart::BarChart bars{
        .unit = chart::Unit::seconds,
        .keys = {{"blocking, then work", chart::Color::grey},
                 {"start, work, wait", chart::Color::blue}},
        .marks = {{verdict.baseline->times[sequential].median(), "the fastest blocking step"}}};
    for (const Case &one : comparison.cases) {
        const Spread &before = one.times[sequential], &after = one.times[overlapped];
        bars.bars.push_back(
            {.label = fmt::format("{}, {}, {}, {}", one.variant.progress, one.variant.cores,
                                  counted(one.threads, "thread"), one.variant.schedule),
             .parts = {before.median()},
             .note = duration(before.median()),
             .range = chart::Range{before.low(), before.high()}});
        bars.bars.push_back(
            {.parts = {0, after.median()},
             .note = duration(after.median()) +
                     (comparison.oversubscribed ? "" : ", " + change(one, *verdict.baseline)),
             .range = chart::Range{after.low(), after.high()}});
    }
    return bars;
}

} // namespace

void print_overlap(const OverlapResult &result)
{
    Output output(std::nullopt);
    TextPage page(output, true);
    page.title("Overlap", result.comparisons.front().job.mpi_library);
    page.paragraph("", fmt::format("The work is {}. A time is the median of {} repetitions, "
                                   "followed by its spread (!!! from 100 %). The change "
                                   "is from the fastest \"block, work\" to \"overlapped\".",
                                   describe_work(result.settings), repetitions_of(result)));
    for (const Comparison &comparison : result.comparisons)
        print_comparison(page, comparison);
    if (!result.skips.empty())
        page.heading("Skipped");
    for (const std::string &sentence : describe(result.skips))
        page.paragraph("  ", sentence);
    output.finish();
}

std::string overlap_chart(const OverlapResult &result)
{
    chart::Sheet sheet("Will overlapping pay? Time for one step; shorter is better", chart_width);
    sheet.paragraph(
        fmt::format("{}. The work is {}. Bars are medians of {} repetitions, with their quartiles.",
                    result.comparisons.front().job.mpi_library, describe_work(result.settings),
                    repetitions_of(result)));
    for (const Comparison &comparison : result.comparisons) {
        sheet.heading(describe(comparison));
        sheet.paragraph(judge(comparison).text);
        sheet.charts({bars_of(comparison)});
    }
    return sheet.document();
}

} // namespace tlog::cli::bench

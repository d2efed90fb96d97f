// The overlap benchmark as a table and as a bar chart.
#include "analysis/wording/wording.h"
#include "cli/bench/overlap.h"
#include "cli/bench/svg.h"
#include "cli/report/page.h"

#include <fmt/core.h>

namespace tlog::cli::bench
{
namespace
{

using namespace wording;

constexpr double margin = 20, bars_left = 260, bars_width = 490, bar_height = 11, row_height = 32;
constexpr double chart_width = 900;
constexpr std::size_t chart_columns = 128;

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

void draw_bar(Svg &svg, double y, const Spread &time, double scale, const char *fill,
              const std::string &note)
{
    const double middle = y + bar_height / 2, end = bars_left + scale * time.high();
    svg.box({bars_left, y}, {scale * time.median(), bar_height}, fill);
    svg.line({{bars_left + scale * time.low(), middle}, {end, middle}}, color::ink, 1.5);
    svg.text({bars_left + bars_width + 62, y + 10}, duration(time.median()), "end", color::dim);
    svg.text({chart_width - margin, y + 10}, note, "end");
}

// Returns the y below it.
double draw_comparison(Svg &svg, double y, const Comparison &comparison)
{
    const Verdict verdict = judge(comparison);
    svg.heading({margin, y}, describe(comparison));
    y = svg.paragraph({margin, y + 20}, verdict.text, chart_columns);
    double longest_s = 0;
    for (const Case &one : comparison.cases)
        longest_s =
            std::max({longest_s, one.times[sequential].high(), one.times[overlapped].high()});
    const double scale = bars_width / longest_s, top = y - 4;
    for (const Case &one : comparison.cases) {
        svg.text({bars_left - 10, y + 16},
                 fmt::format("{}, {}, {}, {}", one.variant.progress, one.variant.cores,
                             counted(one.threads, "thread"), one.variant.schedule),
                 "end");
        draw_bar(svg, y, one.times[sequential], scale, color::grey, "");
        draw_bar(svg, y + bar_height + 2, one.times[overlapped], scale, color::blue,
                 comparison.oversubscribed ? "" : change(one, *verdict.baseline));
        y += row_height;
    }
    const double baseline = bars_left + scale * verdict.baseline->times[sequential].median();
    svg.line({{baseline, top}, {baseline, y - 4}}, color::orange, 1.5, true);
    return y + 28;
}

} // namespace

void print_overlap(const OverlapResult &result)
{
    Output output(std::nullopt);
    Page page(output, true);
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
    Svg svg;
    const char *title = "Will overlapping pay? Time for one step; shorter is better";
    svg.heading({margin, 28}, title);
    double y = svg.paragraph(
        {margin, 48},
        fmt::format("{}. The work is {}. Bars are medians of {} repetitions, with their quartiles.",
                    result.comparisons.front().job.mpi_library, describe_work(result.settings),
                    repetitions_of(result)),
        chart_columns);
    svg.legend({margin, y + 6}, {{color::grey, "blocking, then work"},
                                 {color::blue, "start, work, wait"},
                                 {color::orange, "the fastest blocking step"}});
    y += 44;
    for (const Comparison &comparison : result.comparisons)
        y = draw_comparison(svg, y, comparison);
    return svg.document({chart_width, y - 14}, title);
}

} // namespace tlog::cli::bench

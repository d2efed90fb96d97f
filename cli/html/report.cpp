// The order of a report's page, and its charts. Most words and tables are those of the text report.
#include "cli/html/report.h"

#include "analysis/code/words.h"
#include "analysis/measure/tracer_cost.h"
#include "analysis/names/own_code.h"
#include "analysis/wording/run.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace tlog::cli
{
namespace
{

namespace fs = std::filesystem;
using namespace wording;
using chart::Color;
using chart::Unit;

void write_tiles(const Report &report, HtmlPage &page)
{
    const Summary &summary = report.figures.summary;
    if (!summary.efficiency)
        return;
    const auto shaded = HtmlPage::efficiency_cell;
    page.tiles(
        {{"Run time", duration(summary.runtime_s), "on " + counted(summary.ranks.size(), "rank")},
         {"Parallel efficiency", shaded(summary.efficiency->parallel),
          "the share of computing: load balance × communication"},
         {"Load balance", shaded(summary.efficiency->load_balance),
          "the mean rank's computing, against the busiest one's"},
         {"Communication", shaded(summary.efficiency->communication),
          "the busiest rank's computing, against the run time"}});
}

// Fewer if the file ends or cannot be read.
std::vector<std::string> read_lines(const fs::path &path, std::size_t first, std::size_t last)
{
    constexpr std::uintmax_t largest_file = 32 << 20;
    constexpr std::size_t tab_width = 8;
    std::vector<std::string> lines;
    std::error_code error; // also for a device or a pipe
    if (fs::file_size(path, error) > largest_file || error)
        return lines;
    std::ifstream file(path);
    std::string line;
    for (std::size_t at = 1; at <= last && std::getline(file, line); at++) {
        if (at < first)
            continue;
        std::string &plain = lines.emplace_back();
        for (const char letter : line)
            if (letter == '\t')
                plain.append(tab_width - plain.size() % tab_width, ' ');
            else if (letter != '\r')
                plain += letter;
    }
    return lines;
}

// The line with this label, and those around it.
void write_source(const Trace &trace, std::string_view label, std::string_view role, HtmlPage &page)
{
    constexpr std::size_t context = 3;
    std::set<fs::path> paths;
    std::size_t marked = 0;
    std::error_code error;
    for (const Site &site : trace.sites)
        if (site.label == label && site.line > 0 && !site.path.empty()) {
            paths.insert(fs::weakly_canonical(site.path, error));
            marked = site.line;
        }
    if (paths.empty())
        return;
    if (paths.size() > 1)
        return page.note(
            fmt::format("{} is not shown, since several files have that name.", label));

    const fs::path &path = *paths.begin();
    const std::size_t first = marked - std::min(marked - 1, context);
    const std::vector<std::string> lines = read_lines(path, first, marked + context);
    if (first + lines.size() <= marked)
        return page.note(fmt::format("Line {} of {} cannot be read.", marked, path.string()));
    const bool is_newer = fs::last_write_time(path, error) > fs::last_write_time(trace.path, error);
    page.note(fmt::format(
        "{}, {}{}", label, role,
        is_newer ? ". The file is newer than the trace, so its lines may have moved." : ""));
    page.listing(first, lines, marked);
}

void write_finding_cards(const Report &report, bool with_source, HtmlPage &page)
{
    constexpr std::size_t findings_in_full = 3, most_cards = 20;
    const std::vector<Finding> &findings = report.figures.findings;
    if (!report.trace.has_calls && findings.empty())
        return;
    page.heading("Findings", findings.size() > 1 ? "the costliest first" : "");
    const std::size_t in_full = std::min(most_cards, page.shown(findings.size(), findings_in_full));
    for (std::size_t index = 0; index < in_full; index++) {
        const Finding &finding = findings[index];
        page.begin_card();
        write_finding(report, index, page);
        if (with_source) {
            const std::string_view call = own_site_label(report.trace, finding.place);
            write_source(report.trace, finding.code_site, "the code to change", page);
            if (call != finding.code_site)
                write_source(report.trace, call, "the call", page);
        }
        write_finding_links(report, finding, page);
        page.end_card();
    }
    write_losses(report, page);
    write_smaller_findings(report, in_full, page);
}

chart::LineChart efficiency_over_time(const Summary &summary)
{
    chart::LineChart plot{
        .title = "Over time, in " + counted(summary.over_time.size(), "step"),
        .x = {.title = "", .unit = Unit::seconds},
        .y = {.unit = Unit::fraction, .ticks = {0, 0.25, 0.5, 0.75, 1}},
        .series = {{.name = "parallel", .color = Color::ink, .dots = false, .dashed = true},
                   {.name = "load balance", .color = Color::orange, .dots = false},
                   {.name = "communication", .color = Color::blue, .dots = false}},
        .height = 170};
    plot.x.span = chart::Range{seconds(summary.range.begin), seconds(summary.range.end)};
    bool after_gap = false;
    for (const TimeBin &bin : summary.over_time) {
        const double middle = seconds(bin.range.begin + bin.range.end) / 2;
        if (const auto &known = bin.efficiency) {
            plot.series[0].points.push_back({middle, known->parallel, {}, after_gap});
            plot.series[1].points.push_back({middle, known->load_balance, {}, after_gap});
            plot.series[2].points.push_back({middle, known->communication, {}, after_gap});
        }
        after_gap = !bin.efficiency;
    }
    return plot;
}

chart::BarChart bars_by_rank(const Report &report)
{
    chart::BarChart bars{
        .title = "Time by rank", .unit = Unit::seconds, .keys = state_keys(report)};
    for (const RankSummary &rank : report.figures.summary.ranks) {
        std::vector<double> parts(rank.time.by_state.begin(), rank.time.by_state.end());
        parts[static_cast<std::size_t>(State::outside)] = 0;
        parts.push_back(rank.finished_early_s);
        bars.bars.push_back({std::to_string(rank.rank), parts});
    }
    return bars;
}

// The band keeps a single odd rank in sight.
chart::LineChart lines_by_rank(const Report &report)
{
    constexpr std::size_t most_points = 200;
    const std::span<const RankSummary> all = report.figures.summary.ranks;
    const std::size_t ranks_each = (all.size() + most_points - 1) / most_points;
    chart::LineChart plot{
        .title = ranks_each == 1
                     ? "Time by rank"
                     : fmt::format("Time by rank: mean and range of each {}", number(ranks_each)),
        .x = {.title = "rank"},
        .y = {.unit = Unit::seconds},
        .series = {{.name = "computing", .color = Color::dim, .dots = false, .band = true},
                   {.name = "in MPI", .color = Color::transfer, .dots = false, .band = true}},
        .height = 170};
    plot.x.span =
        chart::Range{static_cast<double>(all.front().rank), static_cast<double>(all.back().rank)};
    for (std::size_t first = 0; first < all.size(); first += ranks_each) {
        const auto group = all.subspan(first, std::min(ranks_each, all.size() - first));
        const auto point = [&](auto figure) -> chart::DataPoint {
            chart::Range range{figure(group[0].time), figure(group[0].time)};
            double sum = 0;
            for (const RankSummary &rank : group) {
                const double value = figure(rank.time);
                range = {std::min(range.low, value), std::max(range.high, value)};
                sum += value;
            }
            return {static_cast<double>(group.front().rank + group.back().rank) / 2,
                    sum / static_cast<double>(group.size()), range};
        };
        plot.series[0].points.push_back(point([](auto &time) { return time[State::computing]; }));
        plot.series[1].points.push_back(point([](auto &time) { return time.mpi(); }));
    }
    return plot;
}

void write_efficiency(const Report &report, HtmlPage &page)
{
    constexpr std::size_t most_bars = 16;
    const Summary &summary = report.figures.summary;
    if (!summary.efficiency)
        return;
    page.heading("Efficiency");
    page.charts({efficiency_over_time(summary), summary.ranks.size() <= most_bars
                                                    ? chart::Chart(bars_by_rank(report))
                                                    : chart::Chart(lines_by_rank(report))});
}

void write_hidden_bars(const Report &report, HtmlPage &page)
{
    constexpr std::size_t most_bars = 10;
    chart::BarChart bars{.title = "What the exchanges with a window would cost alone",
                         .unit = Unit::seconds,
                         .keys = {{"hidden", Color::green},
                                  {"perhaps hidden", Color::grey},
                                  {"not hidden", Color::transfer}}};
    for (const OverlapRow &row : report.figures.overlap.rows) {
        const OverlapSums &sums = row.sums;
        const OverlapVerdict verdict = verdict_of(sums);
        if (sums.hidden_fraction() && verdict != OverlapVerdict::no_window &&
            verdict != OverlapVerdict::too_short && bars.bars.size() < most_bars)
            bars.bars.push_back(
                {call(report.trace, row.place),
                 {seconds(sums.hidden), seconds(sums.rated_hidden_max - sums.hidden),
                  seconds(sums.rated_reference - sums.rated_hidden_max)}});
    }
    if (!bars.bars.empty())
        page.charts({bars});
}

void write_hottest_source(const Report &report, HtmlPage &page)
{
    constexpr std::size_t most_listings = 3;
    constexpr double least_share = 0.02;
    const Code &code = report.figures.code;
    std::set<RoutineId> shown;
    for (const CodeRow &row : code.profile.lines) {
        if (shown.size() == most_listings || row.self_s < least_share * code.profile.all_s)
            return;
        const Routine &routine = code.map->routines()[row.routine];
        const std::string_view label = line(report.trace, row.site);
        if (routine.is_own && !label.empty() && shown.insert(row.routine).second)
            write_source(report.trace, label,
                         fmt::format("{} in {}", duration(row.self_s), routine.label), page);
    }
}

void write_run_facts(const Trace &trace, HtmlPage &page)
{
    page.heading("The run");
    std::vector<Page::Row> settings = {{"setting", "value"}};
    for (const RunFact &fact : run_facts(trace.run))
        if (fact.is_setting)
            settings.push_back({fact.title, fact.value});
        else
            page.paragraph(fact.title, fact.value);
    page.paragraph("Trace", trace.path);
    page.paragraph("Recorded by", trace.creator);
    if (const auto share = tracer_cost(trace).largest_share)
        page.paragraph("Tracer's cost",
                       "at most " + percent(*share) + " of a rank's time, by its own estimate");
    if (settings.size() > 1)
        page.table("LL", settings);
}

} // namespace

void write_html(const Report &report, const index::RankOverview &overview, PageOptions options,
                Output &output)
{
    HtmlPage page("tlog report", options.every_row);
    write_tiles(report, page); // the title stands above them all the same
    write_lead(report, page);
    write_finding_cards(report, options.with_source, page);
    write_positions(report, page);
    write_overview(report, overview, page);
    write_efficiency(report, page);
    write_flame_graphs(report, page);
    write_code(report, page);
    if (options.with_source)
        write_hottest_source(report, page);
    for (const auto section : {write_ranks, write_waiting, write_last_seconds, write_overlap})
        section(report, page);
    write_hidden_bars(report, page);
    write_matrices(report, page);
    for (const auto section : {write_messages, write_one_sided_and_io, write_iterations,
                               write_threads, write_profile, write_regions, write_cores})
        section(report, page);
    write_run_facts(report.trace, page);
    page.write(output);
}

} // namespace tlog::cli

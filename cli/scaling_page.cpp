#include "cli/scaling_page.h"

#include "analysis/wording/wording.h"
#include "cli/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog::cli
{
namespace
{

using namespace wording;
using chart::Color;

constexpr std::size_t parts_shown = 8, paths_shown = 6;
constexpr double least_share = 0.005; // of the run time, for a row

// By LossKind.
constexpr std::array<Color, loss_names.size()> loss_colors = {
    Color::wine, Color::orange, Color::green, Color::blue, Color::pink, Color::amber, Color::grey};

void write_table(std::string_view layout, const std::vector<HtmlPage::Cells> &rows, Page &page,
                 HtmlPage *html, std::size_t left_out = 0)
{
    if (html)
        return html->shaded_table(layout, rows, left_out);
    std::vector<Page::Row> plain;
    for (const HtmlPage::Cells &row : rows)
        std::ranges::transform(row, std::back_inserter(plain.emplace_back()),
                               &HtmlPage::Cell::text);
    page.table(layout, plain, left_out);
}

bool has_repeats(const Study &study)
{
    return std::ranges::any_of(study.sizes,
                               [](const StudySize &size) { return size.paths.size() > 1; });
}

void erase_column(std::size_t column, std::string &layout, std::vector<Page::Row> &rows)
{
    layout.erase(column, 1);
    for (Page::Row &row : rows)
        row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
}

void write_summary(const Study &study, Page &page, HtmlPage *html)
{
    const StudySize &largest = study.sizes.back();
    page.title(study.name, study.is_weak ? "weak scaling" : "strong scaling");
    if (html)
        html->tiles(
            {{"Speed-up", fmt::format("{:.2f}", largest.speedup), "on " + largest.name},
             {"Efficiency", HtmlPage::efficiency_cell(largest.judged_efficiency()),
              "on " + largest.name},
             {"80 % efficient up to",
              study.efficient_size ? study.sizes[*study.efficient_size].name : "no size"},
             {"Time lost", time_cell(largest.lost.change),
              largest.cause ? std::string("most of all to ") + names_of(*largest.cause).title
              : largest.lost.is_clear ? ""
                                      : "may be noise"}});
    page.paragraph("  Result      ", study.headline + ".");
    page.paragraph("  Cause       ", study.cause);
    page.paragraph("  Limit       ", study.limit);
    page.paragraph("  Forecast    ", study.outlook);
    page.paragraph("  Noise       ", study.noise);
    for (const std::string &warning : study.warnings)
        page.paragraph("  Warning     ", warning);
}

chart::Axis size_axis(const Study &study, bool with_forecasts)
{
    const bool has_threads = std::ranges::any_of(
        study.sizes, [](const StudySize &size) { return size.info.threads > 1; });
    chart::Axis axis{has_threads ? "threads of all ranks" : "ranks", chart::Unit::number, true};
    for (const StudySize &size : study.sizes)
        if (axis.ticks.empty() || axis.ticks.back() < size.all_threads)
            axis.ticks.push_back(size.all_threads);
    for (const Forecast &forecast : study.forecasts)
        if (with_forecasts)
            axis.ticks.push_back(forecast.all_threads);
    return axis;
}

// A figure's measured, ideal and forecast values over the sizes.
chart::LineChart chart_of(const Study &study, const char *title, chart::Axis y,
                          double StudySize::*figure, double StudySize::*ideal_figure,
                          std::optional<double> (*spread_of)(const StudySize &),
                          std::array<double, 2> Forecast::*range)
{
    chart::Series measured{"measured", Color::blue};
    chart::Series ideal{.name = "ideal", .color = Color::grey, .dots = false, .dashed = true};
    chart::Series forecast{
        .name = "forecast", .color = Color::amber, .dots = false, .line = false, .band = true};
    for (const StudySize &size : study.sizes) {
        const double x = size.all_threads, value = size.*figure;
        const std::optional<double> spread = spread_of(size);
        measured.points.push_back(
            {x, value,
             spread && *spread < value
                 ? std::optional(chart::Range{value - *spread, value + *spread})
                 : std::nullopt});
        ideal.points.push_back({x, size.*ideal_figure});
    }
    chart::LineChart lines{title, size_axis(study, true), std::move(y), {measured, ideal}};
    if (study.forecasts.empty())
        return lines;
    const chart::DataPoint &last = measured.points.back();
    forecast.points.push_back({last.x, last.y, chart::Range{last.y, last.y}});
    for (const Forecast &next : study.forecasts) {
        const auto [low, high] = next.*range;
        forecast.points.push_back({static_cast<double>(next.all_threads), std::sqrt(low * high),
                                   chart::Range{low, high}});
    }
    lines.series.push_back(forecast);
    return lines;
}

void write_speedups(const Study &study, Page &page, HtmlPage *html)
{
    std::string note = study.is_weak ? "of the work done in a second" : "against the smallest size";
    if (has_repeats(study))
        note += "; +/- is the repeats' standard deviation";
    page.heading("Speed-up", note);
    const auto runtime_spread = [](const StudySize &size) { return deviation_of(size.runtimes_s); };
    if (html)
        html->charts(
            {chart_of(
                 study, "Speed-up", {"", chart::Unit::number, true}, &StudySize::speedup,
                 &StudySize::ideal_speedup,
                 [](const StudySize &size) { return size.speedup_spread; }, &Forecast::speedup),
             chart_of(study, "Run time", {"", chart::Unit::seconds, !study.is_weak},
                      &StudySize::runtime_s, &StudySize::ideal_s, runtime_spread,
                      &Forecast::runtime_s)});
    std::vector<Page::Row> rows = {
        {"size", "runs", "run time", "+/-", "speed-up", "+/-", "ideal", "first run"}};
    for (const StudySize &size : study.sizes)
        rows.push_back({size.name, std::to_string(size.paths.size()), duration(size.runtime_s),
                        size.paths.size() > 1 ? time_cell(runtime_spread(size)) : "",
                        fmt::format("{:.2f}", size.speedup),
                        size.speedup_spread ? fmt::format("{:.2f}", *size.speedup_spread) : "",
                        fmt::format("{:.2f}", size.ideal_speedup), size.paths.front()});
    std::string layout = "lrrrrrrL";
    if (!has_repeats(study)) {
        rows[0].back() = "run";
        for (const std::size_t column : {5, 3, 1})
            erase_column(column, layout, rows);
    }
    page.table(layout, rows);
}

void write_efficiencies(const Study &study, Page &page, HtmlPage *html)
{
    constexpr std::array titles = {"global", "parallel", "load balance", "communication",
                                   "computation scalability"};
    constexpr std::array colors = {Color::ink, Color::wine, Color::orange, Color::blue,
                                   Color::green};
    page.heading("Efficiency", "global = parallel × computation scalability; "
                               "parallel = balance × communication");
    std::vector<HtmlPage::Cells> rows = {{"size"}};
    chart::LineChart lines{"",
                           size_axis(study, false),
                           {.unit = chart::Unit::fraction, .marks = {{good_efficiency, "80 %"}}}};
    for (std::size_t column = 0; column < titles.size(); ++column) {
        rows[0].emplace_back(titles.at(column));
        lines.series.push_back({titles.at(column), colors.at(column)});
    }
    for (const StudySize &size : study.sizes) {
        const auto pop = [&](double Efficiency::*figure) {
            return size.pop ? std::optional((*size.pop).*figure) : std::nullopt;
        };
        const std::array figures = {size.global_efficiency, pop(&Efficiency::parallel),
                                    pop(&Efficiency::load_balance), pop(&Efficiency::communication),
                                    size.computation_scalability};
        rows.push_back({size.name});
        for (std::size_t column = 0; column < figures.size(); ++column) {
            rows.back().push_back(HtmlPage::efficiency_cell(figures.at(column)));
            if (figures.at(column))
                lines.series[column].points.push_back(
                    {static_cast<double>(size.all_threads), *figures.at(column)});
        }
    }
    // The parallel efficiency is the product of two that are drawn.
    lines.series.erase(lines.series.begin() + 1);
    if (html && study.sizes.back().pop)
        html->charts({lines});
    write_table("lrrrrr", rows, page, html);
}

std::string loss_cell(double loss_s, bool is_noise)
{
    const std::string cell = time_cell(loss_s);
    return is_noise && cell != "-" ? "(" + cell + ")" : cell;
}

std::string loss_cell(const Difference &loss)
{
    return loss_cell(loss.change, loss.margin && !loss.is_clear);
}

void write_losses(const Study &study, Page &page, HtmlPage *html)
{
    page.heading("Time lost", std::string("against ideal scaling; the causes add up to it") +
                                  (has_repeats(study) ? "; in brackets if within the spread" : ""));
    std::vector<std::size_t> kinds;
    std::vector<Page::Row> rows = {{"size", "lost"}};
    chart::BarChart bars{
        "Shares of the run time", chart::Unit::fraction, {{"ideal", Color::computing}}};
    for (std::size_t kind = 0; kind < loss_names.size(); ++kind)
        if (std::ranges::any_of(study.sizes, [&](const StudySize &size) {
                return std::abs(size.loss->by_kind.at(kind).change) > 0.5e-9;
            })) {
            kinds.push_back(kind);
            rows[0].emplace_back(loss_names.at(kind).title);
            bars.keys.push_back({loss_names.at(kind).title, loss_colors.at(kind)});
        }
    for (const StudySize &size : std::span(study.sizes).subspan(1)) {
        rows.push_back({size.name, loss_cell(size.lost)});
        bars.bars.push_back({size.name, {size.ideal_s / size.runtime_s}, duration(size.runtime_s)});
        for (const std::size_t kind : kinds) {
            rows.back().push_back(loss_cell(size.loss->by_kind.at(kind)));
            bars.bars.back().parts.push_back(size.loss->by_kind.at(kind).change / size.runtime_s);
        }
    }
    if (html)
        html->charts({bars});
    page.table("l" + std::string(1 + kinds.size(), 'r'), rows);
}

std::string place_cell(const LossPart &part, bool is_whole)
{
    const CodeName &name = part.name;
    if (name.label.empty())
        return part.kind == LossKind::preempted || part.kind == LossKind::other ? ""
                                                                                : "no single place";
    // A call's path begins with its site, and a function's ends in the function.
    if (!name.path.ends_with(name.label))
        return name.label + (name.path.empty() ? "" : " at " + name.path);
    return (is_whole ? name.path : name.label) + (name.site.empty() ? "" : " at " + name.site) +
           (is_whole || name.caller.empty() ? "" : " (from " + name.caller + ")");
}

// The largest parts, and one row for all else.
void write_parts(const StudySize &size, Page &page, HtmlPage *html)
{
    std::vector<const LossPart *> parts;
    for (const LossPart &part : size.loss->parts)
        if (std::abs(part.loss_s) > least_share * size.runtime_s)
            parts.push_back(&part);
    std::ranges::stable_sort(parts, std::greater(),
                             [](const LossPart *part) { return std::abs(part->loss_s); });
    parts.resize(page.shown(parts.size(), parts_shown));
    std::ranges::stable_sort(parts, std::greater(), &LossPart::loss_s);
    if (parts.empty())
        return;

    page.heading("What stops scaling on " + size.name,
                 size.likely_cause && !size.cause ? "likely, but not clear of the noise" : "");
    std::vector<HtmlPage::Cells> rows = {{"lost", "cause", "in", html ? "why" : "why:"}};
    double rest_s = size.lost.change;
    for (const LossPart *part : parts) {
        HtmlPage::Cell lost = time_cell(part->loss_s);
        if (size.lost.change > 0)
            lost.share = part->loss_s / size.lost.change;
        rows.push_back(
            {lost, names_of(part->kind).title, place_cell(*part, page.shows_all()), part->why});
        rest_s -= part->loss_s;
    }
    if (std::abs(rest_s) > 0.5e-9)
        rows.push_back({time_cell(rest_s), "the rest"});
    write_table("rlLB", rows, page, html);
}

void write_paths(const StudySize &size, Page &page)
{
    std::vector<const PathLoss *> paths;
    for (const PathLoss &path : size.loss->paths)
        if (page.shows_all() ||
            (path.is_clear != false && path.loss_s() > least_share * size.runtime_s))
            paths.push_back(&path);
    if (paths.empty())
        return;
    const bool knows_before = paths.front()->before_loss_s.has_value();
    page.heading("Call paths on " + size.name,
                 knows_before ? "the time lost on the way to each call, and in it"
                              : "the time lost in each call");
    std::vector<Page::Row> rows = {{"call", "at", "lost", "before it", "in it", "waiting"}};
    const std::size_t shown = page.shown(paths.size(), paths_shown);
    for (const PathLoss *path : std::span(paths).first(shown))
        rows.push_back({path->name.label, path->name.path.empty() ? "unknown" : path->name.path,
                        loss_cell(path->loss_s(), path->is_clear == false),
                        time_cell(path->before_loss_s), time_cell(path->mpi_loss_s),
                        time_cell(path->wait_loss_s)});
    std::string layout = "lLrrrr";
    if (!paths.front()->wait_loss_s)
        erase_column(5, layout, rows);
    if (!knows_before)
        for (const std::size_t column : {4, 3})
            erase_column(column, layout, rows);
    page.table(layout, rows, paths.size() - shown);
}

} // namespace

void write_study(const Study &study, Page &page, HtmlPage *html)
{
    write_summary(study, page, html);
    write_speedups(study, page, html);
    write_efficiencies(study, page, html);
    if (study.sizes.back().loss) {
        write_losses(study, page, html);
        for (const StudySize &size : std::span(study.sizes).subspan(1))
            if (page.shows_all() ||
                (&size == &study.sizes.back() && (size.lost.is_clear || size.likely_cause))) {
                write_parts(size, page, html);
                write_paths(size, page);
            }
    }
    std::vector<std::string> names(study.sizes.size());
    std::ranges::transform(study.sizes, names.begin(), &StudySize::name);
    write_differences(study.differences, names, page);
}

} // namespace tlog::cli

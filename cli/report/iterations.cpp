// The main loop's iterations, as text and as the table of JSON and CSV.
#include "analysis/model/cached.h"
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"
#include "cli/report/record.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <cmath>
#include <memory>

namespace tlog::cli
{
namespace
{

using namespace wording;

// A ping-pong has millions of iterations, which would make the JSON slow and huge.
constexpr std::size_t most_rows = 20'000;
// The machine's own speed changes by less than this.
constexpr double least_drift = 0.1;

std::string text_of(Time time)
{
    return duration(seconds(time));
}

std::optional<double> drift_of(const Iterations &found)
{
    if (found.early <= 0)
        return std::nullopt;
    return seconds(found.late - found.early) / seconds(found.early);
}

void write_outside(const Report &report, Page &page)
{
    const Iterations &found = report.figures.iterations;
    const bool is_start = report.figures.summary.range.begin == report.trace.active.begin;
    std::string text = text_of(found.before) + (is_start ? " of start-up" : " before");
    if (found.has_warm_up)
        text += ", and a slow first iteration of " + text_of(found.times.front().length());
    if (found.between > 0)
        text += "; " + text_of(found.between) + " between runs of the loop";
    page.paragraph("  Set apart   ", text + "; " + text_of(found.after) + " after the last");
}

void write_worst(const Report &report, Page &page)
{
    const Iterations &found = report.figures.iterations;
    std::vector<Page::Row> rows = {
        {"longest", "from", "length", "computing", "waiting", "busiest rank", "its computing"}};
    for (std::size_t at = 0; at < found.worst.size(); ++at) {
        const std::size_t index = found.worst[at];
        const Interval time = found.times[index];
        const IterationCost &cost = found.worst_costs[at];
        rows.push_back({"no. " + number(found.first + index + 1),
                        fmt::format("{:.6f} s", seconds(time.begin)), text_of(time.length()),
                        duration_cell(cost.compute_s), duration_cell(cost.wait_s),
                        cost.busiest == no_rank ? "-" : std::to_string(cost.busiest),
                        duration_cell(cost.most_compute_s)});
    }
    if (!found.worst.empty())
        page.table("lrrrrrr", rows);
}

} // namespace

void write_iterations(const Report &report, Page &page)
{
    const Iterations &found = report.figures.iterations;
    if (found.times.empty())
        return;
    page.heading("Iterations", "of the main loop");
    page.paragraph(
        "  Count       ",
        fmt::format("{}{}, marked by {}", number(found.times.size()),
                    found.only_rank == no_rank
                        ? ""
                        : " on rank " + std::to_string(found.only_rank) + " (some ranks differ)",
                    call(report.trace, found.marker)));
    const std::optional<double> drift = drift_of(found);
    const std::string low = text_of(drift ? found.low : found.shortest);
    const std::string high = text_of(drift ? found.high : found.longest);
    page.paragraph("  Length      ",
                   !drift && low == high
                       ? low + (found.times.size() > 1 ? " each" : "")
                       : fmt::format("median {}; {} take from {} to {}", text_of(found.median),
                                     drift ? "80 %" : "they", low, high));
    if (drift && std::abs(*drift) >= least_drift)
        page.paragraph("  Drift       ",
                       fmt::format("{} {}: from {} in the first fifth to {} in the last",
                                   percent(std::abs(*drift)), *drift > 0 ? "longer" : "shorter",
                                   text_of(found.early), text_of(found.late)));
    write_outside(report, page);
    write_worst(report, page);
}

Record loop_record(const Report &report)
{
    const Iterations &found = report.figures.iterations;
    const bool known = !found.times.empty();
    const auto time = [&](Time value) { return known_if(known, seconds(value)); };
    return {{"iterations", known_if(!report.whole_run, found.times.size())},
            {"function", known ? function_of(report.trace, found.marker).name : Value()},
            {"site", known ? text_or_unknown(site_label(report.trace, found.marker)) : Value()},
            {"rank", known_if(found.only_rank != no_rank, found.only_rank)},
            {"before_s", time(found.before)},
            {"warm_up_s", time(found.has_warm_up ? found.times.front().length() : 0)},
            {"between_s", time(found.between)},
            {"after_s", time(found.after)},
            {"median_s", time(found.median)},
            {"min_s", time(found.shortest)},
            {"p10_s", time(found.low)},
            {"p90_s", time(found.high)},
            {"max_s", time(found.longest)},
            {"drift", drift_of(found)}};
}

Table iteration_table(const Report &report)
{
    const Iterations &found = report.figures.iterations;
    const std::size_t count = found.times.size();
    std::size_t per_row = 1;
    while (!report.every_iteration && count > per_row * most_rows)
        per_row *= 10;
    const auto time_of = [&found, count, per_row](std::size_t row) -> Interval {
        return {found.times[row * per_row].begin,
                found.times[std::min(count, (row + 1) * per_row) - 1].end};
    };
    const std::size_t rows = (count + per_row - 1) / per_row;
    const auto costs = report.iteration_costs;
    return {"iterations", rows, [=, &found](std::size_t row) -> Record {
                if (costs->size() < rows) {
                    Column<Interval> times;
                    for (std::size_t index = 0; index < rows; ++index)
                        times.push_back(time_of(index));
                    *costs =
                        cached(report.trace, "iterations" + pack(per_row) + pack(report.selection),
                               [&] { return costs_of(report.trace, report.selection, times); });
                }
                const Interval time = row < rows ? time_of(row) : Interval();
                const IterationCost cost = row < rows ? (*costs)[row] : IterationCost();
                return {{"from_s", seconds(time.begin)},
                        {"to_s", seconds(time.end)},
                        {"compute_s", cost.compute_s},
                        {"wait_s", cost.wait_s},
                        {"number", found.first + row * per_row + 1},
                        {"count", std::min(per_row, count - row * per_row)},
                        {"max_compute_s", cost.most_compute_s},
                        {"busiest_rank", known_if(cost.busiest != no_rank, cost.busiest)}};
            }};
}

} // namespace tlog::cli

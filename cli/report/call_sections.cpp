// The sections about calls and regions, and the data that they move.
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog::cli
{
namespace
{

using namespace wording;

constexpr std::size_t functions_shown = 8, sites_shown = 8, regions_shown = 8, pairs_shown = 3;

void write_profile_table(const Report &report, const std::vector<ProfileRow> &all, bool by_site,
                         Page &page)
{
    const Trace &trace = report.trace;
    std::vector<const ProfileRow *> calls;
    for (const ProfileRow &row : all)
        if (trace.functions[row.function].is_call() &&
            trace.functions[row.function].role != Role::unrecorded)
            calls.push_back(&row);
    const auto has_site = [&](auto *row) { return !wording::place(trace, row->place).empty(); };
    if (calls.empty() || (by_site && std::none_of(calls.begin(), calls.end(), has_site)))
        return;
    // Starting and ending MPI is outside the run time.
    const auto outside = std::stable_partition(calls.begin(), calls.end(), [&](auto *row) {
        const Role role = trace.functions[row->function].role;
        return role != Role::init && role != Role::finalize;
    });

    const std::size_t shown = page.shown(calls.size(), by_site ? sites_shown : functions_shown);
    std::vector<Page::Row> rows = {
        {"function", "site", "calls", "time", "waiting", "longest", "bytes"}};
    for (std::size_t i = 0; i < shown; i++) {
        const ProfileRow &row = *calls[i];
        rows.push_back({trace.functions[row.function].name,
                        by_site ? site_cell(trace, row.place) : "", number(row.calls),
                        duration(row.time_s), duration_cell(row.wait_s), duration(row.longest_s),
                        size_cell(static_cast<double>(row.bytes))});
    }
    // A way through a library needs the room of the longest call.
    constexpr std::size_t site_column = 1, longest_column = 5, narrow_site = 32;
    const bool is_wide = std::ranges::any_of(
        rows, [&](const Page::Row &row) { return row[site_column].size() > narrow_site; });
    for (Page::Row &row : rows)
        if (!by_site || is_wide)
            row.erase(row.begin() + (by_site ? longest_column : site_column));
    page.heading(by_site ? "Call sites" : "MPI functions", summed_over(report));
    std::string layout = !by_site ? "Lrrrrr" : is_wide ? "LLrrrr" : "LLrrrrr";
    drop_waiting(report, layout, rows);
    page.table(layout, rows, calls.size() - shown);
    if (by_site)
        write_missing_lines(trace, std::span(calls).first(shown), page);
    if (!by_site && static_cast<std::size_t>(outside - calls.begin()) < shown)
        page.paragraph("  ",
                       "Starting and ending MPI lies outside the run time and the ranks' sums.");
}

std::string busiest_pairs(const Column<MatrixCell> &cells)
{
    std::vector<MatrixCell> shown(std::min(cells.size(), pairs_shown));
    std::partial_sort_copy(cells.begin(), cells.end(), shown.begin(), shown.end(),
                           [](const MatrixCell &a, const MatrixCell &b) {
                               return std::tie(b.traffic.bytes, a.from, a.to) <
                                      std::tie(a.traffic.bytes, b.from, b.to);
                           });
    std::string text;
    for (auto cell = shown.begin(); cell != shown.end(); ++cell)
        text += fmt::format("{}{} -> {}: {}", text.empty() ? "" : "; ", cell->from, cell->to,
                            size(static_cast<double>(cell->traffic.bytes)));
    return cells.size() > pairs_shown
               ? fmt::format("{}; {} in all", text, counted(cells.size(), "pair"))
               : text;
}

// The lower bound; with the upper one where that could change the reader's mind.
std::string hidden_cell(const OverlapSums &sums)
{
    const OverlapVerdict verdict = verdict_of(sums);
    const auto least = sums.hidden_fraction(), most = sums.hidden_max_fraction();
    if (verdict == OverlapVerdict::no_window)
        return "-";
    if (!least || !most)
        return "unknown";
    return *most - *least < 0.05 ? percent(*least)
                                 : fmt::format("{:.0f}-{:.0f} %", 100 * *least, 100 * *most);
}

std::string origin_of_references(const OverlapSums &total)
{
    constexpr std::array origins = {"was measured at the end of the run",
                                    "comes from like calls in the trace that have no window",
                                    "is estimated from the network file"};
    std::string text;
    for (std::size_t source = 0; source < origins.size(); source++)
        if (total.by_source[source] > 0)
            text += std::string(text.empty() ? "The cost alone " : ", or ") + origins[source];
    return text.empty() ? text : text + ".";
}

std::string rates(const Messages &messages)
{
    constexpr std::uint64_t burst_factor = 5; // times the mean rate
    const std::vector<TrafficBin> &bins = messages.over_time;
    if (bins.empty() || messages.total.messages == 0)
        return "";
    const double whole_s = seconds(bins.back().range.end - bins.front().range.begin);
    const Traffic &total = messages.total;
    std::string text =
        fmt::format("{} and {} a second",
                    counted(std::llround(static_cast<double>(total.messages) / whole_s), "message"),
                    size(static_cast<double>(total.bytes) / whole_s));
    const TrafficBin &peak = *std::ranges::max_element(bins, {}, &TrafficBin::bytes_per_s);
    if (peak.traffic.bytes * bins.size() > burst_factor * total.bytes)
        text += fmt::format(
            "; {} of the bytes are sent from {:.6f} s to {:.6f} s",
            percent(static_cast<double>(peak.traffic.bytes) / static_cast<double>(total.bytes)),
            seconds(peak.range.begin), seconds(peak.range.end));
    return text;
}

} // namespace

void write_profile(const Report &report, Page &page)
{
    write_profile_table(report, report.figures.summary.functions, false, page);
    write_profile_table(report, report.figures.summary.places, true, page);
    write_call_tree(report, page);
}

void write_overlap(const Report &report, Page &page)
{
    constexpr std::size_t exchanges_shown = 5, notes_shown = 3;
    const Overlap &overlap = report.figures.overlap;
    if (overlap.rows.empty())
        return;
    const std::size_t shown = page.shown(overlap.rows.size(), exchanges_shown);
    std::vector<Page::Row> rows = {
        {"starts in", "ends in", "count", "window", "in MPI", "alone", "hidden", ""}};
    for (std::size_t i = 0; i < shown; i++) {
        const PlaceId place = overlap.rows[i].place;
        const OverlapSums &sums = overlap.rows[i].sums;
        const auto reference_s = sums.reference_s();
        rows.push_back({function_of(report.trace, overlap.rows[i].start_place).name,
                        wording::call(report.trace, place), number(sums.count),
                        duration_cell(seconds(sums.window)), duration_cell(seconds(sums.inside)),
                        reference_s ? duration(*reference_s) : "unknown", hidden_cell(sums),
                        meaning_of(verdict_of(sums))});
    }
    page.heading("Hidden communication",
                 "window: the work between start and wait; alone: the cost without it");
    page.table("lBrrrrrl", rows, overlap.rows.size() - shown);
    page.paragraph("  ", origin_of_references(overlap.total));
    for (std::size_t i = 0; i < page.shown(overlap.notes.size(), notes_shown); i++)
        page.paragraph("  ", overlap.notes[i]);
}

void write_regions(const Report &report, Page &page)
{
    const Trace &trace = report.trace;
    std::vector<const RegionSummary *> balance(trace.functions.size());
    for (const RegionSummary &region : report.figures.summary.regions)
        balance[region.function] = &region;

    std::vector<Page::Row> rows = {{"region", "entered", "time", "longest", "busiest rank",
                                    "waiting", "load balance", "efficiency"}};
    for (const ProfileRow &row : report.figures.summary.functions) {
        if (trace.functions[row.function].role != Role::user)
            continue;
        const RegionSummary *region = balance[row.function];
        rows.push_back(
            {trace.functions[row.function].name, number(row.calls), duration(row.time_s),
             duration(row.longest_s),
             region && region->busiest != no_rank ? std::to_string(region->busiest) : "-",
             duration_cell(row.wait_s),
             region && region->efficiency ? percent(region->efficiency->load_balance) : "-",
             region && region->efficiency ? percent(region->efficiency->parallel) : "-"});
    }
    const std::size_t count = rows.size() - 1, shown = page.shown(count, regions_shown);
    if (count == 0)
        return;
    rows.resize(shown + 1);
    page.heading("Regions of the program", summed_over(report) + ", with all that they contain");
    std::string layout = trace.has_calls ? "Lrrrrrrr" : "Lrrrr";
    drop_waiting(report, layout, rows);
    page.table(layout, rows, count - shown);
}

void write_messages(const Report &report, Page &page)
{
    constexpr std::size_t sizes_shown = 4;
    const Messages &messages = report.figures.messages;
    const std::uint64_t unmatched = report.trace.totals ? 0 : report.trace.unmatched_messages();
    if (messages.total.messages == 0 && unmatched == 0)
        return;
    page.heading("Messages", fmt::format("{} sent, {}{}", number(messages.total.messages),
                                         size(static_cast<double>(messages.total.bytes)),
                                         report.trace.totals ? ""
                                         : unmatched ? ", " + number(unmatched) + " unmatched"
                                                     : ", none unmatched"));
    std::vector<SizeBin> sizes = messages.sizes;
    std::erase_if(sizes, [](const SizeBin &bin) { return bin.traffic.messages == 0; });
    // A size is worth a row for its number of messages or for its bytes.
    const auto weight = [&](const SizeBin &bin) {
        return std::max(static_cast<double>(bin.traffic.messages) /
                            static_cast<double>(messages.total.messages),
                        static_cast<double>(bin.traffic.bytes) /
                            std::max(1.0, static_cast<double>(messages.total.bytes)));
    };
    std::ranges::stable_sort(sizes, std::greater(), weight);
    const std::size_t shown = page.shown(sizes.size(), sizes_shown);
    std::ranges::sort(std::span(sizes).first(shown), {}, &SizeBin::min_bytes);
    std::vector<Page::Row> rows = {{"size from", "messages", "bytes", "mean latency"}};
    for (std::size_t i = 0; i < shown; i++) {
        const Traffic &traffic = sizes[i].traffic;
        rows.push_back({size(static_cast<double>(sizes[i].min_bytes)), number(traffic.messages),
                        size_cell(static_cast<double>(traffic.bytes)),
                        traffic.timed ? duration(*traffic.mean_latency_s()) : "unknown"});
    }
    std::string layout = "rrrr";
    drop_waiting(report, layout, rows);
    if (shown > 0)
        page.table(layout, rows, sizes.size() - shown);
    page.paragraph("  Busiest pairs  ", busiest_pairs(messages.matrix));
    page.paragraph("  Rate           ", rates(messages));
}

void write_one_sided_and_io(const Report &report, Page &page)
{
    const auto sum = [&](auto member) {
        return sum_over_ranks(report, [&](const RankSummary &rank) { return rank.*member; });
    };
    if (const double time_s = sum(&RankSummary::one_sided_s); time_s > 0) {
        page.heading("One-sided",
                     fmt::format("{} moved, {} in calls and their synchronisation",
                                 size(sum(&RankSummary::one_sided_bytes)), duration(time_s)));
        page.paragraph("  Busiest pairs  ", busiest_pairs(report.figures.messages.one_sided));
    }
    const double io_s = sum_over_ranks(report, [](auto &rank) { return rank.time[State::io]; });
    if (io_s > 0) {
        const std::vector<RankSummary> &all = report.figures.summary.ranks;
        const RankSummary &slowest =
            *std::max_element(all.begin(), all.end(), [](auto &a, auto &b) {
                return a.time[State::io] < b.time[State::io];
            });
        page.heading("MPI-IO", fmt::format("{} read, {} written, {} in calls",
                                           size(sum(&RankSummary::bytes_read)),
                                           size(sum(&RankSummary::bytes_written)), duration(io_s)));
        page.paragraph(
            "  Longest        ",
            fmt::format("rank {}, with {} for {}", slowest.rank, duration(slowest.time[State::io]),
                        size(static_cast<double>(slowest.bytes_read + slowest.bytes_written))));
    }
}

} // namespace tlog::cli

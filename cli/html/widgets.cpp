// The data that the scripts of a report's page draw from. The bounds here keep it below
// most_widget_bytes.
#include "analysis/code/flame.h"
#include "analysis/code/words.h"
#include "analysis/wording/wording.h"
#include "cli/escape.h"
#include "cli/html/report.h"
#include "cli/report/sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tlog::cli
{
namespace
{

using namespace wording;
using index::RankOverview;

constexpr index::OverviewSize overview_size = {.rows = 128, .columns = 16'384, .shares = 720'000};
constexpr std::size_t flame_bytes = 200'000;
constexpr std::size_t matrix_side = 256, matrix_cells = 4096;
constexpr std::size_t longest_label = 160;

std::string json_label(std::string_view text)
{
    return script_safe(json_string(abridged(text, longest_label)));
}

std::string json_list(const std::vector<std::string> &items)
{
    return fmt::format("[{}]", fmt::join(items, ","));
}

// A byte for each share, in Base64. What rounding leaves over goes to the next one, so that small
// shares keep their sum.
std::string encoded(const std::vector<float> &shares)
{
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    unsigned bits = 0, count = 0;
    double left_over = 0;
    for (const float share : shares) {
        const double exact = 255.0 * std::clamp(share, 0.0F, 1.0F) + left_over;
        const double rounded = std::clamp(std::rint(exact), 0.0, 255.0);
        left_over = exact - rounded;
        bits = bits << 8 | static_cast<unsigned>(rounded);
        for (count += 8; count >= 6; count -= 6)
            text += digits[bits >> (count - 6) & 63];
    }
    if (count > 0)
        text += digits[bits << (6 - count) & 63];
    return '"' + text + '"';
}

std::vector<chart::Key> keys_of(const Report &report, const RankOverview &overview)
{
    if (report.trace.has_calls)
        return state_keys(report);
    std::vector<chart::Key> keys;
    keys.reserve(overview.regions.size() + 1);
    for (const FunctionId region : overview.regions)
        keys.push_back({report.trace.functions[region].name, chart::series_color(keys.size())});
    keys.push_back({"other regions", chart::Color::grey});
    return keys;
}

std::string overview_note(const Report &report, const RankOverview &overview)
{
    const std::size_t ranks_each = overview.rows.front().ranks.size();
    return fmt::format(
        "The picture holds sums over steps of {}{}{}. {}",
        duration(seconds(overview.range.length()) / static_cast<double>(overview.columns)),
        has_several_threads(report) ? ", as means over each rank's threads" : "",
        ranks_each > 1
            ? fmt::format(", and a row is the mean of up to {} ranks", number(ranks_each))
            : "",
        report.whole_run ? "A summary keeps no finer ones."
                         : "A report with --from, --to or --ranks shows a part more finely.");
}

void write_flame(const Report &report, Weight weight, HtmlPage &page)
{
    const Assessment &figures = report.figures;
    const CodeMap &map = *figures.code.map;
    const std::vector<FlameNode> nodes =
        build_flame(report.trace, figures.code, figures.causes, figures.summary, {weight}).nodes;
    if (nodes.front().width_s <= 0)
        return;

    // No callee is wider than its caller, so the widest nodes form a tree too.
    std::vector<std::uint32_t> order(nodes.size()), position(nodes.size(), none);
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::uint32_t id) { return nodes[id].width_s <= 0; });
    std::ranges::stable_sort(order, std::greater(), [&](auto id) { return nodes[id].width_s; });
    std::vector<std::string> kept;
    std::size_t bytes = 0;
    double widest_left_out_s = 0;
    for (const std::uint32_t id : order) {
        const FlameNode &node = nodes[id];
        if (bytes > flame_bytes || (id > 0 && position[node.parent] == none)) {
            widest_left_out_s = std::max(widest_left_out_s, node.width_s);
            continue;
        }
        const Routine *routine = node.routine == none ? nullptr : &map.routines()[node.routine];
        double blamed_s = node.caused_wait_s;
        for (const std::uint32_t child : node.children)
            blamed_s -= nodes[child].caused_wait_s;
        position[id] = kept.size();
        kept.push_back(
            fmt::format(R"([{},{},{},"{}",{:.9g},{:.6g},{:.6g},{:.6g},{:.3g}])",
                        id > 0 ? position[node.parent] : 0, json_label(label_of(map, node)),
                        json_label(routine ? whereabouts(report.trace, *routine, node.site) : ""),
                        !routine          ? "none"
                        : routine->is_own ? "own"
                                          : "library",
                        node.left_s, node.total_s, node.self_s, node.caused_wait_s, blamed_s));
        bytes += kept.back().size() + 1;
    }
    const bool by_time = weight == Weight::time;
    page.title(by_time ? "By time" : "By caused waiting",
               duration(nodes.front().width_s) +
                   (by_time ? (map.is_exact() ? " outside MPI, " : " on a core outside MPI, ") +
                                  summed_over(report)
                            : " that ranks wait, at the code that makes them wait"));
    page.widget("flame", fmt::format(R"({{"byTime":{},"knowsWaiting":{},"nodes":{}}})", by_time,
                                     report.knows_events(), json_list(kept)));
    if (kept.size() < order.size())
        page.note(fmt::format("{} of {} or less are left out; their time counts in their callers.",
                              counted(order.size() - kept.size(), "call path"),
                              duration(widest_left_out_s)));
}

// The traffic between blocks of consecutive ranks.
struct Blocks {
    RankId first = 0, last = 0;
    std::size_t ranks_each = 1, side = 0;
    std::vector<Traffic> cells; // by sender, then by receiver

    std::size_t used() const
    {
        return std::ranges::count_if(cells, [](const Traffic &cell) { return cell.messages > 0; });
    }
};

// The smallest blocks that keep within the bounds.
Blocks blocks_of(const Column<MatrixCell> &pairs)
{
    Blocks blocks{pairs.front().from, pairs.back().from, 1, 0, {}};
    for (const MatrixCell &pair : pairs) {
        blocks.first = std::min(blocks.first, pair.to);
        blocks.last = std::max(blocks.last, pair.to);
    }
    for (;; blocks.ranks_each *= 2) {
        const auto block_of = [&](RankId rank) {
            return static_cast<std::size_t>(rank - blocks.first) / blocks.ranks_each;
        };
        blocks.side = block_of(blocks.last) + 1;
        if (blocks.side > matrix_side)
            continue;
        blocks.cells.assign(blocks.side * blocks.side, {});
        for (const MatrixCell &pair : pairs) {
            Traffic &cell = blocks.cells[block_of(pair.from) * blocks.side + block_of(pair.to)];
            cell.messages += pair.traffic.messages;
            cell.bytes += pair.traffic.bytes;
        }
        if (blocks.used() <= matrix_cells)
            return blocks;
    }
}

void write_matrix(const Column<MatrixCell> &pairs, const char *noun, HtmlPage &page)
{
    const Blocks blocks = blocks_of(pairs);
    std::vector<std::string> cells;
    for (std::size_t index = 0; index < blocks.cells.size(); index++)
        if (const Traffic &cell = blocks.cells[index]; cell.messages > 0)
            cells.push_back(fmt::format("[{},{},{}]", index, cell.messages, cell.bytes));
    page.widget("matrix", fmt::format(R"({{"first":{},"last":{},"ranksEach":{},"side":{},)"
                                      R"("noun":"{}","cells":{}}})",
                                      blocks.first, blocks.last, blocks.ranks_each, blocks.side,
                                      noun, json_list(cells)));
    if (blocks.ranks_each > 1)
        page.note(fmt::format("A cell is the sum over {0} senders and {0} receivers; --csv has "
                              "each of the {1}.",
                              number(blocks.ranks_each), counted(pairs.size(), "pair")));
}

} // namespace

std::vector<chart::Key> state_keys(const Report &report)
{
    using chart::Color;
    return {{"computing", Color::computing},
            {"waiting", Color::waiting},
            {report.whole_run ? "in MPI" : "transfer", Color::transfer},
            {"I/O", Color::io},
            {"polling", Color::polling},
            {"idle threads", Color::idle},
            {"paused", Color::paused},
            {"tracer", Color::tracer},
            {"", Color::paper}, // State::outside
            {"finished early", Color::finished_early},
            {"in a call that never returned", Color::unfinished}};
}

RankOverview overview_for_page(const Report &report)
{
    return report.whole_run ? index::rank_overview(report.trace, *report.whole_run, overview_size)
                            : index::rank_overview(report.trace, report.selection,
                                                   report.figures.summary, overview_size);
}

void write_overview(const Report &report, const RankOverview &overview, HtmlPage &page)
{
    const std::vector<chart::Key> all_keys = keys_of(report, overview);
    std::vector<std::size_t> in_use;
    std::vector<std::string> keys, rows;
    for (std::size_t key = 0; key < all_keys.size(); key++)
        if (std::ranges::any_of(overview.rows,
                                [&](auto &row) { return !row.shares[key].empty(); })) {
            in_use.push_back(key);
            keys.push_back(fmt::format(R"({{"name":{},"color":"{}"}})",
                                       json_label(all_keys[key].name),
                                       chart::variable_of(all_keys[key].color)));
        }
    if (keys.empty())
        return;
    for (const RankOverview::Row &row : overview.rows) {
        std::vector<std::string> shares;
        shares.reserve(in_use.size());
        for (const std::size_t key : in_use)
            shares.push_back(encoded(row.shares[key]));
        rows.push_back(fmt::format(R"({{"name":{},"first":{},"last":{},"ranks":{},"shares":{}}})",
                                   json_label(ranks(row.ranks)), row.ranks.front(),
                                   row.ranks.back(), row.ranks.size(), json_list(shares)));
    }
    page.heading("Ranks over time", !report.trace.has_calls           ? "by outermost region"
                                    : report.selection.region != none ? "blank outside the region"
                                    : !report.trace.complete ? "blank where a rank has no records"
                                                             : "");
    page.widget("overview", fmt::format(R"({{"from":{},"to":{},"columns":{},"keys":{},"rows":{}}})",
                                        seconds(overview.range.begin), seconds(overview.range.end),
                                        overview.columns, json_list(keys), json_list(rows)));
    page.note(overview_note(report, overview));
}

void write_flame_graphs(const Report &report, HtmlPage &page)
{
    if (report.figures.code.profile.routines.empty())
        return;
    page.heading("Flame graph", report.figures.code.map->is_exact()
                                    ? "each region stands above those that it contains"
                                    : "each function stands above those that it calls");
    write_flame(report, Weight::time, page);
    if (report.knows_events())
        write_flame(report, Weight::caused_wait, page);
}

void write_matrices(const Report &report, HtmlPage &page)
{
    const Messages &messages = report.figures.messages;
    if (!messages.matrix.empty()) {
        page.heading("Message matrix", "who sends to whom, without collectives");
        write_matrix(messages.matrix, "message", page);
    } else if (report.whole_run && report.trace.totals->lacks_pairs) {
        page.heading("Message matrix");
        page.paragraph("", "This summary does not know all pairs of ranks, so there is none.");
    }
    if (!messages.one_sided.empty()) {
        page.heading("One-sided matrix", "in the direction of the data");
        write_matrix(messages.one_sided, "transfer", page);
    }
}

void write_finding_links(const Report &report, const Finding &finding, HtmlPage &page)
{
    const bool has_worst = finding.worst_rank != no_rank, has_code = finding.routine != none;
    page.widget(
        "links",
        fmt::format(
            R"({{"instance":{},"code":{}}})",
            has_worst ? fmt::format(R"({{"rank":{},"from":{},"to":{}}})", finding.worst_rank,
                                    seconds(finding.worst.begin), seconds(finding.worst.end))
                      : "null",
            has_code ? json_label(report.figures.code.map->routines()[finding.routine].label)
                     : "null"),
        false);
}

} // namespace tlog::cli

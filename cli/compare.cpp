// tlog compare: what changed from one run to another.
#include "analysis/compare/compare.h"
#include "analysis/wording/wording.h"
#include "cli/html/page.h"
#include "cli/inputs.h"
#include "cli/naming.h"
#include "cli/quantity.h"
#include "cli/runs.h"
#include "cli/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tlog::cli
{
namespace
{

using namespace wording;

constexpr int schema = 1;
constexpr std::size_t rows_shown = 10;

struct Figure {
    const char *title;
    std::array<const char *, 3> fields; // of A, of B, and of the change
    std::optional<double> Spending::*value;
};

constexpr std::array<Figure, 6> figures = {
    {{"computing", {"a_compute_s", "b_compute_s", "compute_change_s"}, &Spending::compute_s},
     {"waiting", {"a_wait_s", "b_wait_s", "wait_change_s"}, &Spending::wait_s},
     {"transfer", {"a_transfer_s", "b_transfer_s", "transfer_change_s"}, &Spending::transfer_s},
     {"other", {"a_other_s", "b_other_s", "other_change_s"}, &Spending::other_s},
     {"hidden", {"a_hidden_s", "b_hidden_s", "hidden_change_s"}, &Spending::hidden_s},
     {"in MPI", {"a_mpi_s", "b_mpi_s", "mpi_change_s"}, &Spending::mpi_s}}};

// In text, a summary's time in MPI takes the place of its parts.
std::vector<Figure> shown_figures(const Profile &a, const Profile &b)
{
    if (!both_know_waiting(a, b))
        return {figures.front(), figures.back()};
    return {figures.begin(), figures.end() - 1};
}

Spending rank_of(const Profile &run, std::size_t rank)
{
    return rank < run.ranks.size() ? run.ranks[rank] : Spending();
}

Record with_figures(Record record, const Spending &a, const Spending &b)
{
    const std::array<Spending, 3> sides = {a, b, change_of(a, b)};
    for (const Figure &figure : figures)
        for (std::size_t side = 0; side < sides.size(); ++side)
            record.push_back({figure.fields.at(side), sides.at(side).*figure.value});
    return record;
}

Record run_record(const Profile &run)
{
    std::vector<std::string> paths;
    for (const Profile &repeat : run.runs())
        paths.push_back(repeat.path);
    return {{"path", run.path},
            {"program", text_or_unknown(run.run.program)},
            {"complete", run.complete},
            {"summary", run.is_summary},
            {"ranks", run.ranks.size()},
            {"runtime_s", run.runtime_s},
            {"label", text_or_unknown(run.run.label)},
            {"command", text_or_unknown(command_line(run.run))},
            {"paths", paths},
            {"runtimes_s", Value::list(run.runtimes_s())},
            {"runtime_spread_s", deviation_of(run.runtimes_s())}};
}

Record site_record(const SitePair &site, bool has_repeats)
{
    const auto label = [](const SiteProfile *side) {
        return side ? text_or_unknown(side->label) : Value();
    };
    return with_figures({{"function", (site.a ? site.a : site.b)->function},
                         {"a_site", label(site.a)},
                         {"b_site", label(site.b)},
                         {"a_calls", site.a ? site.a->calls : 0},
                         {"b_calls", site.b ? site.b->calls : 0},
                         {"clear", known_if(has_repeats, size_of(site.clear_change) > 0)}},
                        spending_at(site.a), spending_at(site.b));
}

Record path_record(const SitePair &path, bool has_repeats)
{
    const auto text = [](const SiteProfile *side, std::string SiteProfile::*member) {
        return side ? text_or_unknown(side->*member) : Value();
    };
    Record record = site_record(path, has_repeats);
    record.insert(record.end(), {{"a_own_site", text(path.a, &SiteProfile::own_site)},
                                 {"b_own_site", text(path.b, &SiteProfile::own_site)},
                                 {"a_label", text(path.a, &SiteProfile::place)},
                                 {"b_label", text(path.b, &SiteProfile::place)}});
    return record;
}

Record function_record(const FunctionChange &function, bool knows_a, bool knows_b)
{
    const FunctionProfile &a = function.a, &b = function.b;
    return {
        {"function", a.name},
        {"module", text_or_unknown(a.module)},
        {"a_self_s", a.self_s},
        {"b_self_s", b.self_s},
        {"self_change_s", b.self_s - a.self_s},
        {"a_total_s", a.total_s},
        {"b_total_s", b.total_s},
        {"total_change_s", b.total_s - a.total_s},
        {"a_caused_wait_s", known_if(knows_a, a.caused_wait_s)},
        {"b_caused_wait_s", known_if(knows_b, b.caused_wait_s)},
        {"caused_wait_change_s", known_if(knows_a && knows_b, b.caused_wait_s - a.caused_wait_s)},
        {"self_error_s", function.error_s},
        {"clear", function.is_clear}};
}

void write_as_json(const Profile &a, const Profile &b, const RunComparison &comparison,
                   std::optional<bool> fails, Output &output)
{
    const auto verdict = [&](std::size_t row) -> Record {
        return {{"kind", comparison.verdicts[row].kind}, {"text", comparison.verdicts[row].text}};
    };
    const auto rank = [&](std::size_t row) {
        return with_figures({{"rank", row}}, rank_of(a, row), rank_of(b, row));
    };
    const bool has_repeats = comparison.runtime.margin.has_value();
    const auto site = [&](std::size_t row) {
        return site_record(comparison.sites[row], has_repeats);
    };
    const auto path = [&](std::size_t row) {
        return path_record(comparison.paths[row], has_repeats);
    };
    const auto function = [&](std::size_t row) {
        return function_record(comparison.functions[row], !a.is_summary, !b.is_summary);
    };
    write_json(
        {{"schema", schema},
         {"runtime_change_s", b.runtime_s - a.runtime_s},
         {"runtime_change", comparison.runtime_change},
         {"runtime_margin_s", comparison.runtime.margin},
         {"clear", comparison.runtime.is_clear},
         {"headline", comparison.headline},
         {"failed", fails},
         {"warnings", comparison.warnings}},
        {{"a", run_record(a)}, {"b", run_record(b)}, {"mean", with_figures({}, a.mean, b.mean)}},
        {{"verdicts", comparison.verdicts.size(), verdict},
         {"ranks", std::max(a.ranks.size(), b.ranks.size()), rank},
         {"sites", comparison.sites.size(), site},
         {"call_paths", comparison.paths.size(), path},
         {"code", comparison.functions.size(), function},
         difference_table(comparison.differences)},
        output);
}

Page::Row with_changes(Page::Row row, const std::vector<Figure> &columns, const Spending &change)
{
    for (const Figure &figure : columns)
        row.push_back(time_cell(change.*figure.value, "+"));
    return row;
}

Page::Row with_titles(Page::Row row, const std::vector<Figure> &columns)
{
    for (const Figure &figure : columns)
        row.emplace_back(figure.title);
    return row;
}

void write_head(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page)
{
    page.title(comparison.headline);
    for (const auto &[label, run] : {std::pair("  A           ", &a), {"  B           ", &b}}) {
        const std::string name = short_name(run->run, "");
        const std::size_t more = run->runs().size() - 1;
        page.paragraph(label,
                       fmt::format("{}{}: {}{}{}", run->path,
                                   more > 0 ? fmt::format(" and {} more", more) : "", name,
                                   name.empty() ? "" : ", ", counted(run->ranks.size(), "rank")));
    }
    page.paragraph("  Noise       ", comparison.noise);
    for (const RunVerdict &verdict : comparison.verdicts)
        page.paragraph("  Overlap     ", verdict.text);
    for (const std::string &warning : comparison.warnings)
        page.paragraph("  Warning     ", warning);
    write_differences(comparison.differences, {"A", "B"}, page);
}

// A bar for each repeat, so that the spread shows beside the change.
chart::BarChart time_chart(const Profile &a, const Profile &b)
{
    using chart::Color;
    constexpr std::size_t most_repeats = 10;
    const bool splits_mpi = both_know_waiting(a, b);
    chart::BarChart bars{"Each run",
                         chart::Unit::seconds,
                         {{"computing", Color::computing},
                          {"waiting", Color::waiting},
                          {splits_mpi ? "transfer" : "in MPI", Color::transfer},
                          {"other, or finished early", Color::grey}}};
    for (const auto &[name, run] : {std::pair("A", &a), {"B", &b}})
        for (const Profile &repeat :
             run->runs().first(std::min(most_repeats, run->runs().size()))) {
            const Spending &spent = repeat.mean;
            std::vector<double> parts = {spent.compute_s.value_or(0),
                                         splits_mpi ? spent.wait_s.value_or(0) : 0,
                                         (splits_mpi ? spent.transfer_s : spent.mpi_s).value_or(0)};
            parts.push_back(std::max(0.0, repeat.runtime_s - parts[0] - parts[1] - parts[2]));
            bars.bars.push_back(
                {&repeat == run->runs().data() ? name : "", parts, duration(repeat.runtime_s)});
        }
    return bars;
}

void write_totals(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page,
                  HtmlPage *html)
{
    const bool has_repeats = comparison.runtime.margin.has_value();
    page.heading("Time", has_repeats
                             ? "means over the ranks; +/- is the repeats' standard deviation"
                             : "the mean over the ranks");
    if (html)
        html->charts({time_chart(a, b)});
    std::vector<Page::Row> rows;
    const auto add_row = [&](const Page::Row &row) {
        rows.push_back(has_repeats ? row : Page::Row{row[0], row[1], row[3], row[5]});
    };
    const auto spread_cell = [](std::optional<double> spread_s) {
        return spread_s ? time_cell(spread_s) : "";
    };
    const char *noise = "within the spread";
    add_row({"", "A", "+/-", "B", "+/-", "change", ""});
    add_row({"run time", time_cell(a.runtime_s), spread_cell(deviation_of(a.runtimes_s())),
             time_cell(b.runtime_s), spread_cell(deviation_of(b.runtimes_s())),
             time_cell(comparison.runtime.change, "+"), comparison.runtime.is_clear ? "" : noise});
    const Spending change = change_of(a.mean, b.mean), of_a = spread_of(a), of_b = spread_of(b);
    for (const Figure &figure : shown_figures(a, b)) {
        const bool is_noise =
            comparison.clear_change.*figure.value == 0.0 && change.*figure.value != 0.0;
        add_row({figure.title, time_cell(a.mean.*figure.value), spread_cell(of_a.*figure.value),
                 time_cell(b.mean.*figure.value), spread_cell(of_b.*figure.value),
                 time_cell(change.*figure.value, "+"), is_noise ? noise : ""});
    }
    page.table(has_repeats ? "lrrrrrl" : "lrrr", rows);
}

void write_functions(const Profile &a, const Profile &b, const RunComparison &comparison,
                     Page &page, HtmlPage *html)
{
    const std::vector<FunctionChange> &functions = comparison.functions;
    if (functions.empty())
        return;
    const bool is_sampled = a.code_source == CodeSource::samples;
    page.heading(is_sampled ? "Changes by function" : "Changes by region",
                 "means over the ranks, outside MPI; total is with all that it calls");
    const auto clear =
        static_cast<std::size_t>(std::ranges::count_if(functions, &FunctionChange::is_clear));
    const std::size_t shown = page.shown(page.shows_all() ? functions.size() : clear, rows_shown);
    if (shown == 0) {
        page.paragraph("  ", comparison.runtime.margin ? "None stands clear of the spread."
                             : is_sampled              ? "None stands clear of the sampling error."
                                                       : "None is notable.");
        return;
    }
    chart::BarChart bars{
        "Self time", chart::Unit::seconds, {{"A", chart::Color::grey}, {"B", chart::Color::blue}}};
    for (const FunctionChange &change : std::span(functions).first(std::min(shown, rows_shown))) {
        bars.bars.push_back({change.a.label, {change.a.self_s, 0}, time_cell(change.a.self_s)});
        bars.bars.push_back({"", {0, change.b.self_s}, time_cell(change.b.self_s)});
    }
    if (html)
        html->charts({bars});
    std::vector<Page::Row> rows = {{is_sampled ? "function" : "region", "self in A", "self in B",
                                    "change", "+/-", "total change", "caused wait change"}};
    for (const FunctionChange &change : std::span(functions).first(shown))
        rows.push_back({change.a.label, time_cell(change.a.self_s), time_cell(change.b.self_s),
                        time_cell(change.b.self_s - change.a.self_s, "+"),
                        time_cell(change.error_s),
                        time_cell(change.b.total_s - change.a.total_s, "+"),
                        time_cell(change.b.caused_wait_s - change.a.caused_wait_s, "+")});
    page.table(both_know_waiting(a, b) ? "Lrrrrrr" : "Lrrrrr", rows,
               clear - std::min(clear, shown));
}

void write_sites(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page)
{
    const std::vector<SitePair> &sites =
        comparison.paths.empty() ? comparison.sites : comparison.paths;
    const bool has_repeats = comparison.runtime.margin.has_value();
    page.heading(
        "Changes by site",
        has_repeats
            ? "beyond the spread; computing is that before the call; A: or B: is in one only"
            : "computing is that before the call; A: or B: is in one run only");
    const std::size_t count =
        has_repeats && !page.shows_all()
            ? std::ranges::count_if(
                  sites, [](const SitePair &site) { return size_of(site.clear_change) > 0; })
            : sites.size();
    if (count == 0)
        return page.paragraph("  ", "None stands clear of the spread.");
    const std::vector<Figure> columns = shown_figures(a, b);
    std::vector<Page::Row> rows = {with_titles({"call", "site"}, columns)};
    for (const SitePair &site : std::span(sites).first(page.shown(count, rows_shown)))
        rows.push_back(with_changes({(site.a ? site.a : site.b)->function, place_label(site)},
                                    columns, site.clear_change));
    page.table("LL" + std::string(columns.size(), 'r'), rows, count + 1 - rows.size());
}

void write_ranks(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page)
{
    const std::vector<Spending> &changes = comparison.clear_rank_changes;
    std::vector<std::size_t> ranks(changes.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    const std::size_t shown = page.shown(ranks.size(), rows_shown);
    if (shown < ranks.size())
        std::ranges::stable_sort(ranks, std::greater(),
                                 [&](std::size_t rank) { return size_of(changes[rank]); });
    std::string note = comparison.runtime.margin ? "beyond the spread" : "";
    if (shown < ranks.size())
        note += note.empty() ? "the largest first" : ", the largest first";
    page.heading("Changes by rank", note);
    const std::vector<Figure> columns = shown_figures(a, b);
    std::vector<Page::Row> rows = {with_titles({"rank"}, columns)};
    for (const std::size_t rank : std::span(ranks).first(shown))
        rows.push_back(with_changes({std::to_string(rank)}, columns, changes[rank]));
    page.table(std::string(1 + columns.size(), 'r'), rows, ranks.size() - shown);
}

// `html` is the same page if it is for a browser, and else null.
void write_page(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page,
                HtmlPage *html)
{
    write_head(a, b, comparison, page);
    write_totals(a, b, comparison, page, html);
    write_functions(a, b, comparison, page, html);
    if (comparison.sites.empty())
        return;
    write_sites(a, b, comparison, page);
    write_ranks(a, b, comparison, page);
}

// A's runs and B's, each as the mean of its repeats.
std::pair<Profile, Profile> read_sides(const Arguments &arguments)
{
    std::vector<std::string> paths = arguments.operands;
    const std::vector<std::string> &of_b = arguments.lists.at("--vs");
    if (of_b.empty() && paths.size() != 2)
        throw UsageError("compare takes two runs, or repeats as in 'A1 A2 A3 --vs B1 B2 B3'; "
                         "'tlog scaling' takes runs of several sizes");
    const std::size_t count_of_a = of_b.empty() ? 1 : paths.size();
    paths.insert(paths.end(), of_b.begin(), of_b.end());
    if (paths.size() > 2)
        require_distinct(paths);
    std::vector<Profile> a, b;
    for_each_trace(paths, arguments, [&](const Trace &trace, const Progress &progress) {
        (a.size() < count_of_a ? a : b).push_back(profile_of(trace, progress));
    });
    return {mean_of(std::move(a)), mean_of(std::move(b))};
}

// Says why the limit was missed, or why it holds only for want of evidence.
void tell_of_limit(const Profile &a, const RunComparison &comparison, double limit, bool fails)
{
    const Difference &runtime = comparison.runtime;
    const double percentage = 100 * comparison.runtime_change.value_or(0);
    const std::string change = fmt::format("the run time changed by {:+.2f} %", percentage);
    if (runtime.margin && !runtime.is_clear) {
        if (fails || percentage > limit)
            tell(fmt::format(
                "{}, which counts as no change, since noise can make {}; the limit is {:g} %",
                change, percent(*runtime.margin / a.runtime_s), limit));
    } else if (fails) {
        tell(fmt::format("{}, which is above the limit of {:g} %{}", change, limit,
                         runtime.is_clear ? "" : "; without repeats, that may be noise"));
    }
}

int compare_runs(const Arguments &arguments)
{
    protect_inputs(arguments);
    const std::optional<double> limit = get_quantity(
        arguments, "--fail-above", {"a percentage such as 5", -100, 1e9, {{"", 1}, {"%", 1}}});
    const bool is_html = wants_html(arguments);
    Output output(arguments.get("--output"));
    const auto [a, b] = read_sides(arguments);
    const RunComparison comparison = compare(a, b);
    const std::optional<bool> fails =
        limit ? exceeds(a, b, comparison, *limit / 100) : std::nullopt;

    if (is_html) {
        HtmlPage page("tlog compare", arguments.has("--all"));
        write_page(a, b, comparison, page, &page);
        page.write(output);
    } else if (arguments.has("--json")) {
        write_as_json(a, b, comparison, fails, output);
    } else {
        TextPage page(output, arguments.has("--all"));
        write_page(a, b, comparison, page, nullptr);
    }
    output.finish();
    if (!limit)
        return has_result;
    if (!fails)
        throw std::runtime_error("--fail-above needs complete runs that took some time");
    tell_of_limit(a, comparison, *limit, *fails);
    return *fails ? above_limit : has_result;
}

} // namespace

Command compare_command()
{
    Command command = {
        "compare",
        "Say what changed from one run to another, by function, site and rank",
        "RUN...",
        "A and B: the traces from before and after the change; with --vs, the repeats of A",
        {{"--vs", "RUN...", "The repeats of B; nothing within their spread counts as a change"},
         {"--fail-above", "PERCENT", "Exit with status 3 if B takes more than this much longer"},
         {"--all", "", "Show every function, site and rank", "-a"},
         {"--json", "", "Print all figures as one JSON object"},
         html_option(),
         {"--output", "FILE", "Write to this file", "-o"}},
        "  tlog compare before after\n"
        "  tlog compare -o change.html before-* --vs after-*\n"
        "  tlog compare --fail-above 5 --json main-* --vs branch-*",
        compare_runs};
    command.options = with_naming_options(command.options);
    return command;
}

} // namespace tlog::cli

// tlog compare: what changed from one run to another.
#include "analysis/compare/compare.h"
#include "analysis/load.h"
#include "analysis/wording/wording.h"
#include "cli/inputs.h"
#include "cli/naming.h"
#include "cli/quantity.h"
#include "cli/report/page.h"
#include "cli/report/record.h"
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
constexpr double loading_share = 0.4;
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
    if (a.is_summary || b.is_summary)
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
    return {{"path", run.path},          {"program", text_or_unknown(run.program)},
            {"complete", run.complete},  {"summary", run.is_summary},
            {"ranks", run.ranks.size()}, {"runtime_s", run.runtime_s}};
}

Record site_record(const SitePair &site)
{
    const auto label = [](const SiteProfile *side) {
        return side ? text_or_unknown(side->label) : Value();
    };
    return with_figures({{"function", (site.a ? site.a : site.b)->function},
                         {"a_site", label(site.a)},
                         {"b_site", label(site.b)},
                         {"a_calls", site.a ? site.a->calls : 0},
                         {"b_calls", site.b ? site.b->calls : 0}},
                        spending_at(site.a), spending_at(site.b));
}

Record path_record(const SitePair &path)
{
    const auto text = [](const SiteProfile *side, std::string SiteProfile::*member) {
        return side ? text_or_unknown(side->*member) : Value();
    };
    Record record = site_record(path);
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
    const auto site = [&](std::size_t row) { return site_record(comparison.sites[row]); };
    const auto path = [&](std::size_t row) { return path_record(comparison.paths[row]); };
    const auto function = [&](std::size_t row) {
        return function_record(comparison.functions[row], !a.is_summary, !b.is_summary);
    };
    write_json(
        {{"schema", schema},
         {"runtime_change_s", b.runtime_s - a.runtime_s},
         {"runtime_change", comparison.runtime_change},
         {"failed", fails},
         {"warnings", comparison.warnings}},
        {{"a", run_record(a)}, {"b", run_record(b)}, {"mean", with_figures({}, a.mean, b.mean)}},
        {{"verdicts", comparison.verdicts.size(), verdict},
         {"ranks", std::max(a.ranks.size(), b.ranks.size()), rank},
         {"sites", comparison.sites.size(), site},
         {"call_paths", comparison.paths.size(), path},
         {"code", comparison.functions.size(), function}},
        output);
}

std::string time_cell(std::optional<double> time_s, const char *plus = "")
{
    if (!time_s)
        return "unknown";
    return std::abs(*time_s) < 0.5e-9 ? "-"
                                      : (*time_s < 0 ? "-" : plus) + duration(std::abs(*time_s));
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

void write_totals(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page)
{
    page.title(comparison.headline);
    for (const auto &[label, run] : {std::pair("  A           ", &a), {"  B           ", &b}})
        page.paragraph(label, fmt::format("{}: {}{}{}", run->path, run->program,
                                          run->program.empty() ? "" : ", ",
                                          counted(run->ranks.size(), "rank")));
    for (const RunVerdict &verdict : comparison.verdicts)
        page.paragraph("  Overlap     ", verdict.text);
    for (const std::string &warning : comparison.warnings)
        page.paragraph("  Warning     ", warning);

    page.heading("Time", "the mean over the ranks");
    std::vector<Page::Row> rows = {{"", "A", "B", "change"},
                                   {"run time", time_cell(a.runtime_s), time_cell(b.runtime_s),
                                    time_cell(b.runtime_s - a.runtime_s, "+")}};
    for (const Figure &figure : shown_figures(a, b))
        rows.push_back({figure.title, time_cell(a.mean.*figure.value),
                        time_cell(b.mean.*figure.value),
                        time_cell(change_of(a.mean, b.mean).*figure.value, "+")});
    page.table("lrrr", rows);
}

void write_functions(const Profile &a, const Profile &b, const RunComparison &comparison,
                     Page &page)
{
    const std::vector<FunctionChange> &functions = comparison.functions;
    if (functions.empty())
        return;
    const bool is_sampled = a.code_source == CodeSource::samples;
    page.heading(is_sampled ? "Changes by function" : "Changes by region",
                 "means over the ranks, outside MPI; total is with all that it calls");
    const auto clear =
        static_cast<std::size_t>(std::ranges::count_if(functions, &FunctionChange::is_clear));
    const std::size_t shown = page.shown(functions.size(), std::min(clear, rows_shown));
    if (shown == 0) {
        page.paragraph("  ", is_sampled ? "None stands clear of the sampling error."
                                        : "None is notable.");
        return;
    }
    std::vector<Page::Row> rows = {{is_sampled ? "function" : "region", "self in A", "self in B",
                                    "change", "+/-", "total change", "caused wait change"}};
    for (const FunctionChange &change : std::span(functions).first(shown))
        rows.push_back({change.a.label, time_cell(change.a.self_s), time_cell(change.b.self_s),
                        time_cell(change.b.self_s - change.a.self_s, "+"),
                        time_cell(change.error_s),
                        time_cell(change.b.total_s - change.a.total_s, "+"),
                        time_cell(change.b.caused_wait_s - change.a.caused_wait_s, "+")});
    page.table(a.is_summary || b.is_summary ? "Lrrrrr" : "Lrrrrrr", rows,
               clear - std::min(clear, shown));
}

void write_details(const Profile &a, const Profile &b, const RunComparison &comparison, Page &page)
{
    const std::vector<SitePair> &sites =
        comparison.paths.empty() ? comparison.sites : comparison.paths;
    if (sites.empty())
        return;
    page.heading("Changes by site",
                 "computing is that before the call; A: or B: is in one run only");
    const std::vector<Figure> columns = shown_figures(a, b);
    std::vector<Page::Row> rows = {with_titles({"call", "site"}, columns)};
    for (std::size_t i = 0; i < page.shown(sites.size(), rows_shown); ++i)
        rows.push_back(
            with_changes({(sites[i].a ? sites[i].a : sites[i].b)->function, place_label(sites[i])},
                         columns, change_of(sites[i])));
    page.table("LL" + std::string(columns.size(), 'r'), rows, sites.size() + 1 - rows.size());

    std::vector<std::size_t> ranks(std::min(a.ranks.size(), b.ranks.size()));
    std::iota(ranks.begin(), ranks.end(), 0);
    const auto change = [&](std::size_t rank) { return change_of(a.ranks[rank], b.ranks[rank]); };
    const std::size_t shown = page.shown(ranks.size(), rows_shown);
    if (shown < ranks.size())
        std::ranges::stable_sort(ranks, std::greater(),
                                 [&](std::size_t rank) { return size_of(change(rank)); });
    page.heading("Changes by rank", shown < ranks.size() ? "the largest first" : "");
    rows = {with_titles({"rank"}, columns)};
    for (std::size_t i = 0; i < shown; ++i)
        rows.push_back(with_changes({std::to_string(ranks[i])}, columns, change(ranks[i])));
    page.table(std::string(1 + columns.size(), 'r'), rows, ranks.size() - shown);
}

Profile read_profile(const std::string &path, const Naming &naming, ProgressLine &line,
                     double begin)
{
    const Trace trace = load_trace(path, line.between(begin, begin + loading_share), naming);
    return profile_of(trace, line.between(begin + loading_share, begin + 0.5));
}

int compare_runs(const Arguments &arguments)
{
    protect_inputs(arguments);
    if (arguments.operands.size() != 2)
        throw UsageError("compare takes two runs");
    const std::optional<double> limit = get_quantity(
        arguments, "--fail-above", {"a percentage such as 5", -100, 1e9, {{"", 1}, {"%", 1}}});
    const Naming naming = parse_naming(arguments);
    Output output(arguments.get("--output"));
    std::optional<ProgressLine> line(std::in_place);
    const Profile a = read_profile(arguments.operands[0], naming, *line, 0);
    const Profile b = read_profile(arguments.operands[1], naming, *line, 0.5);
    line.reset();
    const RunComparison comparison = compare(a, b);

    // A run that was killed early must not pass as a fast one.
    const bool can_judge = a.complete && b.complete && comparison.runtime_change;
    const double percentage = 100 * comparison.runtime_change.value_or(0);
    constexpr double rounding = 1e-9;
    const std::optional<bool> fails =
        limit && can_judge ? std::optional(percentage > *limit + rounding) : std::nullopt;
    if (arguments.has("--json")) {
        write_as_json(a, b, comparison, fails, output);
    } else {
        TextPage page(output, arguments.has("--all"));
        write_totals(a, b, comparison, page);
        write_functions(a, b, comparison, page);
        write_details(a, b, comparison, page);
    }
    output.finish();
    if (limit && !can_judge)
        throw std::runtime_error("--fail-above needs two complete runs that took some time");
    if (!fails.value_or(false))
        return has_result;
    tell(fmt::format("the run time changed by {:+.2f} %, which is above the limit of {:g} %",
                     percentage, limit.value_or(0)));
    return above_limit;
}

} // namespace

Command compare_command()
{
    Command command = {
        "compare",
        "Say what changed from one run to another, by function, site and rank",
        "RUN...",
        "A and B: the traces from before and after the change",
        {{"--fail-above", "PERCENT", "Exit with status 3 if B takes more than this much longer"},
         {"--all", "", "Show every function, site and rank", "-a"},
         {"--json", "", "Print all figures as one JSON object"},
         {"--output", "FILE", "Write to this file", "-o"}},
        "  tlog compare before after\n"
        "  tlog compare --fail-above 5 --json main-trace branch-trace",
        compare_runs};
    command.options = with_naming_options(command.options);
    return command;
}

} // namespace tlog::cli

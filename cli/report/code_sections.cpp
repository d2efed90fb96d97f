// The sections about the code outside MPI, and the cores and memory that it had.
#include "analysis/code/words.h"
#include "analysis/measure/outages.h"
#include "analysis/names/own_code.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace tlog::cli
{
namespace
{

using namespace wording;

constexpr std::size_t functions_shown = 8, flat_shown = 3, callers_shown = 3, lines_shown = 4,
                      ranks_shown = 4;
constexpr double notable_share = 0.01;
constexpr std::uint64_t least_samples = 10;

// Those with the most self time, those that cause waiting, and the user's own that call the most.
std::vector<const CodeRow *> notable_functions(const Code &code, double wait_s, const Page &page)
{
    const std::vector<CodeRow> &all = code.profile.routines;
    const double least_s = notable_share * code.profile.all_s;
    // Where the time is spread so thin that none is notable, the largest few say just that.
    const bool is_flat = all.front().self_s < least_s;
    std::vector<const CodeRow *> rows, callers;
    for (std::size_t index = 0; index < all.size(); ++index) {
        const CodeRow &row = all[index];
        if (page.shown(all.size(), 0) == all.size() ||
            row.caused_wait_s > 5 * notable_share * wait_s ||
            (index < functions_shown && row.self_s >= least_s) ||
            (index < flat_shown && is_flat && row.self_s > 0))
            rows.push_back(&row);
        else if (code.map->routines()[row.routine].is_own && row.total_s >= 5 * least_s &&
                 row.total_s < 0.95 * code.profile.all_s)
            callers.push_back(&row);
    }
    std::ranges::stable_sort(callers, std::greater(), &CodeRow::total_s);
    const std::size_t most = rows.size() + callers_shown;
    for (const CodeRow *caller : callers) {
        // One that only passes its time on to a row above adds nothing.
        const auto has_its_time = [&](const CodeRow *row) {
            return std::abs(row->total_s - caller->total_s) < 0.5 * least_s;
        };
        if (rows.size() < most && std::ranges::none_of(rows, has_its_time))
            rows.push_back(caller);
    }
    return rows;
}

// A library's function is known by its caller, and one's own by its costliest line.
std::string where_cell(const Report &report, const CodeRow &row)
{
    const Code &code = report.figures.code;
    const Routine &routine = code.map->routines()[row.routine];
    const RoutineId caller = routine.is_own && has_name(routine)
                                 ? RoutineId(none)
                                 : usual_caller(*code.map, code.profile, row.routine);
    const std::string_view where =
        routine.is_own ? whereabouts(report.trace, routine, row.site) : routine.module;
    if (caller == none)
        return std::string(where);
    return fmt::format("{}from {}",
                       has_name(routine) && !where.empty() ? std::string(where) + ", " : "",
                       code.map->routines()[caller].label);
}

void write_functions(const Report &report, double wait_s, Page &page)
{
    const Code &code = report.figures.code;
    const bool is_exact = code.map->is_exact();
    std::vector<Page::Row> rows = {{is_exact ? "region" : "function", "self", "share", "total",
                                    "caused wait", is_exact ? "" : "where"}};
    for (const CodeRow *row : notable_functions(code, wait_s, page)) {
        const Routine &routine = code.map->routines()[row->routine];
        rows.push_back({routine.label, duration_cell(row->self_s),
                        row->self_s > 0 ? percent(row->self_s / code.profile.all_s) : "-",
                        duration_cell(row->total_s), duration_cell(row->caused_wait_s),
                        where_cell(report, *row)});
    }
    const std::size_t left_out = code.profile.routines.size() - (rows.size() - 1);
    if (code.profile.unknown_s > notable_share * code.profile.all_s)
        rows.push_back({is_exact ? "(in no region)" : "(unknown stack)",
                        duration(code.profile.unknown_s),
                        percent(code.profile.unknown_s / code.profile.all_s)});
    std::string layout = "LrrrrL";
    drop_waiting(report, layout, rows);
    page.table(layout, rows, left_out);
}

void write_lines(const Report &report, Page &page)
{
    const CodeProfile &profile = report.figures.code.profile;
    // One line may hold several functions, as with macros, templates and lambdas.
    std::map<std::string_view, double> by_label;
    for (const CodeRow &row : profile.lines)
        if (const std::string_view label = line(report.trace, row.site); !label.empty())
            by_label[label] += row.self_s;
    std::vector<std::pair<std::string_view, double>> lines(by_label.begin(), by_label.end());
    std::ranges::stable_sort(lines, std::greater(), [](const auto &entry) { return entry.second; });
    lines.resize(std::min(lines.size(), lines_shown));
    std::string text;
    for (const auto &[label, self_s] : lines)
        if (self_s > 2 * notable_share * profile.all_s)
            text += fmt::format("{}{} {}", text.empty() ? "" : ", ", label,
                                percent(self_s / profile.all_s));
    page.paragraph("  Hottest lines  ", text);
}

std::string causes_of_waiting(const Report &report, double wait_s)
{
    const WaitingByCause parts = split_waiting(report.figures.code, report.figures.causes);
    const bool is_exact = report.figures.code.map->is_exact();
    const std::pair<double, const char *> phrases[] = {
        {parts.functions_s, is_exact ? "by these regions" : "by these functions"},
        {parts.preempted_s, "by ranks without a core"},
        {parts.blocked_s, "by ranks that sleep, or wait for files or threads"},
        {parts.unclear_s, is_exact ? "by other computing" : "by computing with too few samples"},
        {parts.other_s, "by slow calls and other delays"}};
    std::string text;
    for (const auto &[part_s, phrase] : phrases)
        if (part_s > notable_share * wait_s)
            text += fmt::format("{}{} {}", text.empty() ? "" : "; ", duration(part_s), phrase);
    return text;
}

struct RankUse {
    const RankSummary *summary;
    CoreUse use;

    double lost_s() const { return use.preempted_s + use.blocked_s + use.preempted_in_mpi_s; }
};

std::vector<RankUse> uses_of(const Report &report)
{
    std::vector<RankUse> uses;
    for (const RankSummary &rank : report.figures.summary.ranks)
        if (const auto &use = rank.core_use)
            uses.push_back({&rank, *use});
    return uses;
}

void write_time_without_core(std::vector<RankUse> uses, Page &page)
{
    const std::size_t shown = page.shown(uses.size(), ranks_shown);
    if (shown < uses.size())
        std::ranges::stable_sort(uses, std::greater(), &RankUse::lost_s);
    std::vector<Page::Row> rows = {{"rank", "running", "preempted", "blocked", "preempted in MPI"}};
    for (const auto &[summary, use] : std::span(uses).first(shown))
        rows.push_back({std::to_string(summary->rank),
                        duration_cell(std::max(0.0, summary->time[State::computing] -
                                                        use.preempted_s - use.blocked_s)),
                        duration_cell(use.preempted_s), duration_cell(use.blocked_s),
                        duration_cell(use.preempted_in_mpi_s)});
    page.table("rrrrr", rows, uses.size() - shown);
}

std::string bindings(const Report &report, const Page &page)
{
    std::vector<RankId> unbound;
    std::vector<std::string> bound;
    for (const RankSummary &summary : report.figures.summary.ranks) {
        const Rank &rank = report.trace.ranks[summary.rank];
        if (rank.binding.empty())
            continue;
        if (rank.cores == rank.host_cores)
            unbound.push_back(summary.rank);
        else
            bound.push_back(fmt::format("rank {} on {} {}", summary.rank,
                                        rank.cores == 1 ? "core" : "cores", rank.binding));
    }
    if (bound.empty())
        return unbound.empty() ? "" : "none: each rank may run on any core of its host";
    const std::size_t shown = page.shown(bound.size(), ranks_shown);
    std::string text;
    for (std::size_t index = 0; index < shown; ++index)
        text += (index > 0 ? "; " : "") + bound[index];
    if (shown < bound.size())
        text += fmt::format("; {} more are bound", number(bound.size() - shown));
    return unbound.empty() ? text : text + "; no binding for " + ranks(unbound);
}

std::string most_blocked(const Report &report)
{
    const BlockedStretch &most = report.figures.most_blocked;
    const double total_s = sum_over_ranks(report, [](auto &rank) { return rank.time.total(); });
    if (most.blocked_s <= 5 * notable_share * total_s)
        return {};
    return fmt::format("{} over all ranks, {}", duration(most.blocked_s),
                       stretch(report.trace, most.after, most.before));
}

std::string peak_memory(const Report &report)
{
    RankId largest = no_rank;
    double most = 0, sum = 0, known = 0;
    for (const RankSummary &summary : report.figures.summary.ranks) {
        const auto bytes =
            static_cast<double>(report.trace.ranks[summary.rank].peak_memory.value_or(0));
        largest = bytes > most ? summary.rank : largest;
        most = std::max(most, bytes);
        sum += bytes;
        known += bytes > 0 ? 1 : 0;
    }
    if (known <= 1)
        return known == 0 ? "" : fmt::format("{} on rank {}", size(most), largest);
    return fmt::format("{} on rank {}, {} on the mean rank", size(most), largest,
                       size(sum / known));
}

// Two standard errors of the least certain share; empty if that is under a point.
std::string sampling_error(const Report &report)
{
    // A host's threads are sampled at the same ticks, and often in step, so they count as one.
    std::set<std::string_view> hosts;
    double threads = 0;
    for (const RankSummary &row : report.figures.summary.ranks) {
        hosts.insert(report.trace.ranks[row.rank].host);
        threads += report.trace.ranks[row.rank].working_threads;
    }
    const CodeProfile &profile = report.figures.code.profile;
    const double samples = static_cast<double>(profile.samples * hosts.size()) / threads;
    // With two more samples thought on either side, so that all of a few is not taken for certain.
    const auto variance_of = [&](double self_s) {
        const double share = (self_s / profile.all_s * samples + 2) / (samples + 4);
        return share * (1 - share) / (samples + 4);
    };
    double variance = variance_of(profile.unknown_s);
    for (const CodeRow &row : profile.routines)
        variance = std::max(variance, variance_of(row.self_s));
    const double points = 200 * std::sqrt(variance);
    return points < 1 ? ""
                      : fmt::format("By the chance of sampling, a share may be off by {}.",
                                    counted(std::llround(points), "point"));
}

} // namespace

std::string computing_without_core(const Report &report)
{
    const double total_s = sum_over_ranks(report, [](auto &rank) { return rank.time.total(); });
    double preempted_s = 0, blocked_s = 0;
    for (const RankUse &rank : uses_of(report)) {
        preempted_s += rank.use.preempted_s;
        blocked_s += rank.use.blocked_s;
    }
    std::string text;
    for (const auto &[part_s, word] : {std::pair(preempted_s, "preempted"), {blocked_s, "blocked"}})
        if (part_s > 2 * notable_share * total_s)
            text += fmt::format("{}{} {}", text.empty() ? " (with " : ", ",
                                percent(part_s / total_s), word);
    return text.empty() ? text : text + ")";
}

void write_code(const Report &report, Page &page)
{
    const Code &code = report.figures.code;
    const std::string missing = missing_samples(report.trace);
    if (code.profile.routines.empty()) {
        if (!missing.empty()) {
            page.heading("Code");
            page.paragraph("  ", missing);
        }
        return;
    }
    const double wait_s =
        sum_over_ranks(report, [](auto &rank) { return rank.time[State::waiting]; });
    page.heading("Code",
                 fmt::format("outside MPI, summed over {}; from {}",
                             has_several_threads(report) ? "all threads" : "the ranks",
                             code.map->is_exact() ? "the regions"
                                                  : counted(code.profile.samples, "sample")));
    const bool has_profile = code.map->is_exact() || code.profile.samples >= least_samples;
    if (has_profile || page.shown(2, 0) == 2) {
        write_functions(report, wait_s, page);
        write_lines(report, page);
    }
    page.paragraph("  Caused wait    ", causes_of_waiting(report, wait_s));
    if (!code.map->is_exact())
        page.paragraph("  ", has_profile ? sampling_error(report)
                                         : "That is too few samples for a profile.");
    page.paragraph("  ", missing);
}

void write_cores(const Report &report, Page &page)
{
    const std::vector<RankUse> uses = uses_of(report);
    const std::string binding = bindings(report, page), memory = peak_memory(report);
    const bool is_notable =
        std::ranges::any_of(uses,
                            [](const RankUse &rank) {
                                return rank.lost_s() >
                                       5 * notable_share * rank.summary->time.total();
                            }) ||
        (!uses.empty() && page.shown(2, 0) == 2);
    if (!is_notable && binding.empty() && memory.empty())
        return;
    page.heading("Cores and memory",
                 is_notable     ? "running, preempted and blocked add up to computing"
                 : uses.empty() ? ""
                                : "no rank was without a core for 5 % of its time");
    if (is_notable)
        write_time_without_core(uses, page);
    page.paragraph("  Most blocked   ", most_blocked(report));
    page.paragraph("  Binding        ", binding);
    page.paragraph("  Peak memory    ", memory);
}

} // namespace tlog::cli

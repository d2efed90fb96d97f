// The sections about ranks: where they are, what they do, and why they wait.
#include "analysis/hangs/stacks.h"
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tlog::cli
{
namespace
{

using namespace wording;

constexpr std::size_t ranks_shown = 8, extremes_shown = 3, causes_shown = 4, positions_shown = 8;
constexpr std::size_t frames_shown = 12;

std::string bar(const RankSummary &rank)
{
    constexpr double width = 16;
    const TimeSplit &time = rank.time;
    const double all_s = time.total() + rank.finished_early_s;
    if (all_s <= 0)
        return "";
    const auto columns = [&](double part_s) {
        return static_cast<std::size_t>(std::lround(width * part_s / all_s));
    };
    std::string text(columns(time[State::computing]), '#');
    text.resize(columns(time[State::computing] + time[State::waiting]), '.');
    text.resize(columns(time[State::computing] + time.mpi()), '=');
    if (columns(time.total()) < columns(all_s)) {
        text.resize(columns(time.total()), ' ');
        text.resize(columns(all_s), '_');
    }
    return text;
}

// The ranks that compute most, cause the most waiting and wait most.
std::vector<const RankSummary *> notable_ranks(const Report &report, const Page &page)
{
    std::vector<const RankSummary *> all, notable;
    for (const RankSummary &rank : report.figures.summary.ranks)
        all.push_back(&rank);
    if (page.shown(all.size(), ranks_shown) == all.size())
        return all;
    const auto take_most = [&](auto figure) {
        std::stable_sort(all.begin(), all.end(),
                         [&](auto *a, auto *b) { return figure(*a) > figure(*b); });
        notable.insert(notable.end(), all.begin(), all.begin() + extremes_shown);
    };
    if (report.whole_run) {
        take_most([](auto &rank) { return rank.time.mpi(); });
    } else {
        take_most([&](auto &rank) { return report.figures.causes.caused_wait_s[rank.rank]; });
        take_most([](auto &rank) { return rank.time[State::waiting]; });
    }
    take_most([](auto &rank) { return rank.time[State::computing]; });
    std::sort(notable.begin(), notable.end());
    notable.erase(std::unique(notable.begin(), notable.end()), notable.end());
    return notable;
}

// All that a trace without calls says of its ranks.
void write_time_in_region(const Report &report, Page &page)
{
    if (report.selection.region == none)
        return;
    std::vector<RankSummary> all = report.figures.summary.ranks;
    const std::size_t shown = page.shown(all.size(), ranks_shown);
    if (shown < all.size())
        std::stable_sort(all.begin(), all.end(),
                         [](auto &a, auto &b) { return a.time.total() > b.time.total(); });
    std::vector<Page::Row> rows = {{"rank", "time"}};
    for (std::size_t i = 0; i < shown; i++)
        rows.push_back({std::to_string(all[i].rank), duration_cell(all[i].time.total())});
    page.heading("Ranks", "their time in the region");
    page.table("rr", rows, all.size() - shown);
}

std::string waiting_by_kind(const Report &report)
{
    constexpr std::array phrases = {"for the last member of a collective",
                                    "for a late root",
                                    "at a root, for the last member",
                                    "in a scan",
                                    "for a late neighbour",
                                    "for a late sender",
                                    "for a late receiver",
                                    "for a late receiver (inferred)",
                                    "for want of progress (inferred)"};
    static_assert(phrases.size() == wait_kind_count);
    std::multimap<double, const char *, std::greater<>> kinds;
    for (std::size_t kind = 0; kind < wait_kind_count; kind++)
        kinds.emplace(sum_over_ranks(report, [&](auto &rank) { return rank.wait_by_kind[kind]; }),
                      phrases[kind]);
    std::string text;
    for (const auto &[time_s, phrase] : kinds)
        if (time_s > 0.01 * kinds.begin()->first)
            text += fmt::format("{}{} {}", text.empty() ? "" : "; ", duration(time_s), phrase);
    return text;
}

std::string activity(const Trace &trace, const Cause &cause)
{
    constexpr std::array activities = {"computing before ", "slow in ", "late for ",
                                       "without a core before "};
    if (cause.before == none && cause.kind == CauseKind::unexplained)
        return "absent";
    if (cause.before == none && cause.kind == CauseKind::computing)
        return "computing until the end";
    return activities.at(static_cast<std::size_t>(cause.kind)) + call(trace, cause.before);
}

void write_causes(const Report &report, double wait_s, Page &page)
{
    const Trace &trace = report.trace;
    const std::vector<Cause> &causes = report.figures.causes.causes;
    const auto is_notable = [&](const Cause &cause) { return cause.cost_s >= 0.01 * wait_s; };
    const auto notable =
        static_cast<std::size_t>(std::count_if(causes.begin(), causes.end(), is_notable));
    // Only --all shows the causes that are not notable.
    const std::size_t shown = page.shown(causes.size(), 0) == causes.size()
                                  ? causes.size()
                                  : page.shown(std::max<std::size_t>(notable, 1), causes_shown);
    std::vector<Page::Row> rows = {{"waiting", "for rank", "which was", "since"}};
    for (std::size_t i = 0; i < shown; i++) {
        const Cause &cause = causes[i];
        // Two whole calls seldom fit in a line.
        const std::string since = place(trace, cause.after);
        rows.push_back({duration(cause.cost_s), std::to_string(cause.rank), activity(trace, cause),
                        cause.after == none || !since.empty() ? since : call(trace, cause.after)});
    }
    page.table("rrLB", rows, notable > shown ? causes.size() - shown : 0);
}

std::string critical_path(const CriticalPath &path)
{
    double length_s = 0;
    for (const double part_s : path.by_rank_s)
        length_s += part_s;
    const auto most = std::max_element(path.by_rank_s.begin(), path.by_rank_s.end());
    return length_s <= 0
               ? ""
               : fmt::format("{} of it is on rank {}{}", percent(*most / length_s),
                             most - path.by_rank_s.begin(),
                             path.imbalance_s > 0
                                 ? fmt::format("; it has {} more computing than the mean rank",
                                               duration(path.imbalance_s))
                                 : "");
}

void write_stack(const Trace &trace, const Position &position, Page &page)
{
    const Sample *sample = last_sample(trace, position);
    if (!sample)
        return;
    const std::vector<std::string> stack = stack_of(trace, *sample);
    const std::size_t shown = page.shown(stack.size(), frames_shown);
    page.paragraph("    ", fmt::format("at {:.3f} s, rank {} was {} in", seconds(sample->time),
                                       position.rank, sample->weight > 0 ? "running" : "blocked"));
    for (std::size_t depth = 0; depth < shown; depth++)
        page.paragraph("      ", stack[depth]);
    if (shown < stack.size())
        page.paragraph("      ",
                       fmt::format("and {} more; --all shows them", stack.size() - shown));
}

} // namespace

void write_positions(const Report &report, Page &page)
{
    struct Group {
        const Position *longest;
        std::vector<RankId> ranks;
    };
    std::map<std::tuple<Activity, PlaceId, std::size_t>, Group> by_place;
    const std::vector<Position> &positions = report.figures.positions;
    const bool one_by_one = page.shown(positions.size(), positions_shown) == positions.size();
    std::vector<Group *> groups;
    for (const Position &position : positions) {
        Group &group =
            by_place[{position.activity, position.place, one_by_one ? groups.size() : 0}];
        if (group.ranks.empty())
            groups.push_back(&group);
        if (group.ranks.empty() || position.length > group.longest->length)
            group.longest = &position;
        if (group.ranks.empty() || group.ranks.back() != position.rank)
            group.ranks.push_back(position.rank);
    }
    if (groups.empty())
        return;
    // The odd one out is the likely culprit.
    std::stable_sort(groups.begin(), groups.end(),
                     [](auto *a, auto *b) { return a->ranks.size() < b->ranks.size(); });

    const bool running = report.trace.state == RunState::running;
    page.heading(running ? "Where the ranks are" : "Where the ranks were at the end");
    const std::size_t shown = page.shown(groups.size(), positions_shown);
    for (std::size_t i = 0; i < shown; i++) {
        const Position &position = *groups[i]->longest;
        std::string text =
            fmt::format("{}: {}", ranks(groups[i]->ranks), describe_place(report.trace, position));
        if (groups[i]->ranks.size() > 1 && position.activity != Activity::unknown)
            text += fmt::format("; rank {}", position.rank);
        if (position.activity != Activity::unknown)
            text += fmt::format(" since {:.3f} s", seconds(position.since));
        if (running && position.activity != Activity::unknown)
            text += fmt::format(" ({} ago)", duration(seconds(position.length)));
        if (!position.needs.empty())
            text += ", waiting for " + describe_needs(position);
        page.paragraph("  ", text);
        write_stack(report.trace, position, page);
    }
    if (shown < groups.size())
        page.paragraph("  ",
                       fmt::format("and {} more places; --all shows them", groups.size() - shown));
}

void write_ranks(const Report &report, Page &page)
{
    const std::vector<RankSummary> &all = report.figures.summary.ranks;
    if (!report.trace.has_calls)
        return write_time_in_region(report, page);
    const std::vector<const RankSummary *> notable = notable_ranks(report, page);
    const auto caused = [&](const RankSummary &rank) {
        return report.figures.causes.caused_wait_s[rank.rank];
    };
    const auto row = [](std::string label, const RankSummary &rank, double caused_s) -> Page::Row {
        return {std::move(label),
                duration_cell(rank.time[State::computing]),
                duration_cell(rank.time.mpi()),
                duration_cell(rank.time[State::waiting]),
                duration_cell(caused_s),
                number(rank.calls),
                size_cell(static_cast<double>(rank.bytes_sent)),
                bar(rank)};
    };
    std::vector<Page::Row> rows = {
        {"rank", "computing", "in MPI", "waiting", "caused wait", "calls", "sent", ""}};
    for (const RankSummary *rank : notable)
        rows.push_back(row(std::to_string(rank->rank), *rank, caused(*rank)));
    if (notable.size() < all.size()) {
        const auto mean = [&](auto figure) {
            return sum_over_ranks(report, figure) / static_cast<double>(all.size());
        };
        RankSummary typical;
        for (std::size_t state = 0; state < state_count; state++)
            typical.time.by_state[state] =
                mean([&](auto &rank) { return rank.time.by_state[state]; });
        typical.finished_early_s = mean([](auto &rank) { return rank.finished_early_s; });
        typical.calls = std::llround(mean([](auto &rank) { return rank.calls; }));
        typical.bytes_sent = std::llround(mean([](auto &rank) { return rank.bytes_sent; }));
        rows.push_back(row("mean", typical, mean(caused)));
    }
    const bool is_cut = notable.size() < all.size();
    std::string legend = "# computing, . waiting, = other time in MPI";
    if (std::ranges::any_of(rows,
                            [](const Page::Row &cells) { return cells.back().ends_with('_'); }))
        legend = "# computing, . waiting, = other MPI, _ finished early";
    if (report.whole_run)
        legend =
            "# computing, = in MPI" + legend.substr(std::min(legend.find(", _"), legend.size()));
    if (page.has_charts())
        page.heading(is_cut ? "Ranks that stand out" : "Ranks",
                     has_several_threads(report) ? "times are means over threads" : "");
    else if (has_several_threads(report))
        page.heading(is_cut ? "Ranks that stand out" : "Ranks",
                     "times are means over threads; " + legend);
    else
        page.heading(!is_cut            ? "Ranks"
                     : report.whole_run ? "Ranks that are longest in or outside MPI"
                                        : "Ranks that compute, wait or make others wait most",
                     legend);
    std::string layout = page.has_charts() ? "rrrrrrr" : "rrrrrrrL";
    drop_waiting(report, layout, rows);
    page.table(layout, rows, all.size() - notable.size());
}

void write_causes_of_waiting(const Report &report, Page &page)
{
    const double wait_s =
        sum_over_ranks(report, [](auto &rank) { return rank.time[State::waiting]; });
    if (wait_s <= 0)
        return;
    write_causes(report, wait_s, page);
    page.paragraph("  Kinds          ", waiting_by_kind(report));
}

void write_waiting(const Report &report, Page &page)
{
    const double wait_s =
        sum_over_ranks(report, [](auto &rank) { return rank.time[State::waiting]; });
    if (wait_s <= 0)
        return;
    page.heading("Waiting",
                 duration(wait_s) + " over all ranks" +
                     (has_several_threads(report) ? ", each a mean over its threads" : ""));
    write_causes_of_waiting(report, page);
    page.paragraph("  Critical path  ", critical_path(report.figures.critical_path));

    std::string digits;
    for (const TimeBin &bin : report.figures.summary.over_time)
        digits += bin.time.total() > 0
                      ? static_cast<char>(
                            '0' + std::min(9.0, 10 * bin.time[State::waiting] / bin.time.total()))
                      : '-';
    if (!page.has_charts() && digits.find_first_not_of("0-") != digits.npos)
        page.paragraph("  Over time      ", digits + " (tenths spent waiting)");
}

} // namespace tlog::cli

#include "analysis/index/rank_overview.h"

#include "analysis/index/function_track.h"
#include "analysis/index/prepared.h"
#include "analysis/measure/total_time.h"
#include "analysis/model/segments.h"
#include "analysis/model/spread.h"

namespace tlog::index
{
namespace
{

constexpr std::size_t categories = RankOverview::unfinished + 1, named_regions = 8;
// What one rank adds to a column that it fills. Whole numbers give the same sums in any order, and
// so for any number of processes.
constexpr std::int64_t whole_rank = std::int64_t{1} << 32;

using Areas = std::vector<std::vector<std::int64_t>>; // by category, then by column

constexpr Category category_of(State state)
{
    return static_cast<Category>(state);
}

RankOverview with_rows(const Summary &summary, Interval range, OverviewSize most)
{
    RankOverview overview{range, 0, {}, {}};
    const std::size_t ranks_each = (summary.ranks.size() + most.rows - 1) / most.rows;
    for (std::size_t index = 0; range.length() > 0 && index < summary.ranks.size(); index++) {
        if (index % ranks_each == 0)
            overview.rows.push_back({{}, std::vector<std::vector<float>>(categories)});
        overview.rows.back().ranks.push_back(summary.ranks[index].rank);
    }
    return overview;
}

std::size_t columns_for(const RankOverview &overview, std::size_t categories_in_use,
                        OverviewSize most)
{
    const std::size_t lines = std::max<std::size_t>(overview.rows.size() * categories_in_use, 1);
    return std::min(
        {most.columns, most.shares / lines, static_cast<std::size_t>(overview.range.length())});
}

std::size_t states_in_use(const Trace &trace, const Summary &summary)
{
    // A call that never returned may lie after the summary's range.
    if (!trace.open_calls.empty())
        return categories;
    std::size_t count = 1; // finished early
    for (std::size_t state = 0; state < state_count; state++)
        count += std::ranges::any_of(
            summary.ranks, [&](const RankSummary &rank) { return rank.time.by_state[state] > 0; });
    return count;
}

void add_states(const Trace &trace, ThreadId thread, Interval window, const Coverage::Pen &pen,
                std::int64_t weight)
{
    const auto open = std::ranges::lower_bound(trace.open_calls, thread, {},
                                               [](const OpenCall &one) { return one.call.thread; });
    const CallId unfinished =
        open != trace.open_calls.end() && open->call.thread == thread ? open->call.call : none;
    for (Segments segment(trace, thread, window); segment.next();) {
        if (segment->state == State::outside)
            continue;
        const bool is_unfinished = unfinished != none && segment->call == unfinished;
        const auto in_polls =
            segment->inside == 0 || is_unfinished
                ? 0
                : std::llround(static_cast<double>(weight) * seconds(segment->inside) /
                               seconds(segment->end - segment->begin));
        if (in_polls > 0)
            pen.add(category_of(State::transfer), segment->begin, segment->end, in_polls);
        pen.add(is_unfinished ? RankOverview::unfinished : category_of(segment->state),
                segment->begin, segment->end, weight - in_polls);
    }
}

void add_regions(const Thread &thread, const Windows &windows, const FunctionCategories &regions,
                 Coverage &coverage, std::int64_t weight)
{
    const Column<Interval> &selected = windows.intervals();
    for (const Region &region : thread.regions)
        for (std::size_t at = first_ending_after(selected, region.begin);
             region.depth == 0 && at < selected.size() && selected[at].begin < region.end; at++)
            coverage
                .pen({std::max(selected[at].begin, coverage.from()),
                      std::min(selected[at].end, coverage.to())})
                .add(regions.by_function[region.function] - 1, region.begin, region.end, weight);
}

void add_rank(const Trace &trace, const Selection &selection, RankId rank,
              const FunctionCategories &regions, Coverage &coverage)
{
    const Coverage::Pen pen = coverage.pen({coverage.from(), coverage.to()});
    const std::int64_t weight = whole_rank / trace.ranks[rank].working_threads;
    const IdRange<ThreadId> threads = threads_of(trace, rank);
    for (ThreadId id = threads.begin; id < threads.end; ++id) {
        if (!trace.threads[id].working)
            continue;
        const Windows windows(trace, selection, id);
        if (!trace.has_calls)
            add_regions(trace.threads[id], windows, regions, coverage, weight);
        else
            for (const Interval window : windows.intervals())
                add_states(trace, id, window, pen, weight);
    }
    const Interval early = finished_early(trace, selection, rank);
    if (trace.has_calls)
        pen.add(RankOverview::finished_early, early.begin, early.end, whole_rank);
}

Areas drained(Coverage &coverage, std::size_t columns)
{
    Areas areas(categories);
    for (Category category = 0; category < categories; category++)
        coverage.drain(category, [&](std::size_t column, std::int64_t area) {
            if (area == 0)
                return;
            areas[category].resize(columns);
            areas[category][column] = area;
        });
    return areas;
}

void add_areas(std::vector<Areas> &sum, const std::vector<Areas> &part)
{
    for (std::size_t row = 0; row < sum.size(); row++)
        for (std::size_t category = 0; category < categories; category++) {
            std::vector<std::int64_t> &to = sum[row][category];
            const std::vector<std::int64_t> &from = part[row][category];
            to.resize(std::max(to.size(), from.size()));
            for (std::size_t column = 0; column < from.size(); column++)
                to[column] += from[column];
        }
}

} // namespace

RankOverview rank_overview(const Trace &trace, const Selection &selection, const Summary &summary,
                           OverviewSize most)
{
    // A job that hangs may have calls that end only with the trace.
    Selection shown = selection;
    shown.range = {
        summary.range.begin,
        std::max(summary.range.end, std::min(selection.range.end, main_part_of(trace).end))};
    RankOverview overview = with_rows(summary, shown.range, most);
    if (overview.rows.empty())
        return overview;
    const FunctionCategories regions(trace, summary.functions, false, named_regions);
    if (!trace.has_calls)
        overview.regions = regions.named;
    overview.columns = columns_for(
        overview, trace.has_calls ? states_in_use(trace, summary) : regions.count(), most);

    const Columns columns = Columns::over(shown.range.begin, shown.range.end, overview.columns);
    const IdRange<RankId> own = own_ranks(trace);
    std::vector<Areas> areas(overview.rows.size());
    parallel_for(areas.size(), [&](std::size_t row, std::size_t) {
        Coverage coverage(categories, columns.count);
        coverage.aim(columns, shown.range.begin, shown.range.end);
        for (const RankId rank : overview.rows[row].ranks)
            if (own.contains(rank))
                add_rank(trace, shown, rank, regions, coverage);
        areas[row] = drained(coverage, columns.count);
    });
    areas = all_reduce(trace, std::move(areas), add_areas);

    for (std::size_t index = 0; index < areas.size(); index++) {
        RankOverview::Row &row = overview.rows[index];
        const double full = static_cast<double>(whole_rank) * static_cast<double>(row.ranks.size());
        for (std::size_t category = 0; category < categories; category++)
            for (const std::int64_t area : areas[index][category])
                row.shares[category].push_back(
                    static_cast<float>(static_cast<double>(area) / full));
    }
    return overview;
}

RankOverview rank_overview(const Trace &trace, const WholeRun &run, OverviewSize most)
{
    const Summary &summary = run.figures.summary;
    RankOverview overview = with_rows(summary, summary.range, most);
    std::size_t marks = 1; // finer steps would only repeat them
    for (const ThreadTotals &thread : trace.totals->threads)
        marks = std::max(marks, thread.course.size());
    most.columns = std::min(most.columns, marks);
    if (overview.rows.empty())
        return overview;
    const std::vector<Interval> steps =
        split_evenly(summary.range, columns_for(overview, categories, most));
    overview.columns = steps.size();

    parallel_for(overview.rows.size(), [&](std::size_t index, std::size_t) {
        RankOverview::Row &row = overview.rows[index];
        const auto add = [&](Category category, std::size_t column, double time_s) {
            if (time_s <= 0)
                return;
            row.shares[category].resize(steps.size());
            row.shares[category][column] += static_cast<float>(
                time_s / seconds(steps[column].length()) / static_cast<double>(row.ranks.size()));
        };
        for (const RankId rank : row.ranks) {
            const double early_s =
                std::ranges::lower_bound(summary.ranks, rank, {}, &RankSummary::rank)
                    ->finished_early_s;
            for (std::size_t column = 0; column < steps.size(); column++) {
                const Interval step = steps[column];
                const TimeSplit time = time_in_totals(trace, rank, step);
                for (Category state = 0; state < state_count; state++)
                    add(state, column, time.by_state[state]);
                add(RankOverview::finished_early, column,
                    std::min(seconds(step.length()),
                             early_s - seconds(summary.range.end - step.end)));
            }
        }
    });
    return overview;
}

} // namespace tlog::index

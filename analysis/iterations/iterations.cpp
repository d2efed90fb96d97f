#include "analysis/iterations/iterations.h"

#include "analysis/base/exact_sum.h"
#include "analysis/iterations/loop.h"
#include "analysis/model/segments.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace tlog
{
namespace
{

constexpr std::size_t most_ranks_searched = 8;
constexpr std::size_t least_for_drift = 10;
constexpr std::size_t worst_listed = 3;
constexpr std::size_t warm_up_compared = 5; // the iterations after the first

struct RankLoop {
    RankId rank = no_rank;
    PlaceId marker = none;
    std::size_t count = 0;
    Time total = 0;
};

// No call says where in the computing between two iterations one ends. It counts for the next
// one, unless the loop's ends show that each iteration computes after its calls. The outermost
// iteration gets no more of it than is usual; the rest is start-up, or the program's end.
void add_times(const Calls &calls, Interval active, const Column<CallId> &bounds,
               Column<Interval> &times)
{
    const auto left = [&](CallId call) {
        return std::max(active.begin, call > 0 ? calls.leave[call - 1] : distant_past);
    };
    const auto entered = [&](CallId call) {
        return std::min(active.end, call < calls.size() ? calls.enter[call] : forever);
    };
    const auto gap = [&](std::size_t bound) {
        return entered(bounds[bound]) - left(bounds[bound]);
    };
    const std::size_t count = bounds.size() - 1;
    const Time early = std::min(gap(1), gap(2)), late = std::min(gap(count - 1), gap(count - 2));
    const bool computes_last = 2 * gap(0) < early && 2 * gap(count) > late;

    const std::size_t first = times.size();
    for (std::size_t index = 0; index < count; ++index)
        times.push_back(computes_last ? Interval{entered(bounds[index]), entered(bounds[index + 1])}
                                      : Interval{left(bounds[index]), left(bounds[index + 1])});
    if (computes_last && gap(count) > 2 * late)
        times.back().end -= gap(count) - late;
    if (!computes_last && gap(0) > 2 * early)
        times[first].begin += gap(0) - early;
}

bool follows_gap(const Trace &trace, const Selection &selection)
{
    return trace.totals && selection.range.begin >= trace.totals->gap.end;
}

// A summary's start and its last seconds are searched apart.
Interval searched_period(const Trace &trace, const Selection &selection)
{
    if (follows_gap(trace, selection))
        return {trace.totals->gap.end, forever};
    return {distant_past, trace.totals ? trace.totals->gap.begin : forever};
}

RankLoop loop_of(const Trace &trace, const Selection &selection, RankId id, Column<Interval> &times)
{
    const Rank &rank = trace.ranks[id];
    ThreadId busiest = rank.first_thread;
    for (ThreadId other = busiest; other < rank.first_thread + rank.thread_count; ++other)
        if (trace.threads[other].calls.size() > trace.threads[busiest].calls.size())
            busiest = other;
    const Calls &calls = trace.threads[busiest].calls;

    RankLoop loop;
    loop.rank = id;
    const Interval period = searched_period(trace, selection);
    for (const Cycle &cycle : find_main_loop({trace, busiest}, period)) {
        loop.marker = calls.place[cycle.marker];
        add_times(calls, clip(rank.active, period), cycle.bounds, times);
    }
    loop.count = times.size();
    for (const Interval time : times)
        loop.total += time.length();
    return loop;
}

// The count that most ranks agree on wins. An iteration ends when the last of them ends it.
// `times` has those of one loop after the other.
Iterations agree_on(const std::vector<RankLoop> &loops, const Interval *times)
{
    std::map<std::size_t, std::size_t> votes;
    for (const RankLoop &loop : loops)
        votes[loop.count] += loop.count == 0 ? 0 : 1;
    const RankLoop &chosen = *std::ranges::max_element(
        loops, {}, [&](const RankLoop &loop) { return std::pair(votes[loop.count], loop.total); });
    Iterations found;
    found.marker = chosen.marker;
    found.times.assign(chosen.count, {distant_past, distant_past});
    if (chosen.count > 0 && votes[chosen.count] < loops.size())
        found.only_rank = chosen.rank;
    for (const RankLoop &loop : loops) {
        for (std::size_t index = 0; loop.count == chosen.count && index < loop.count; ++index)
            found.times[index] = {std::max(found.times[index].begin, times[index].begin),
                                  std::max(found.times[index].end, times[index].end)};
        times += loop.count;
    }
    return found;
}

void keep_within(Interval range, Iterations &found)
{
    found.first = static_cast<std::size_t>(
        std::ranges::lower_bound(found.times, range.begin, {}, &Interval::begin) -
        found.times.begin());
    erase_if(found.times,
             [&](Interval time) { return time.begin < range.begin || time.end > range.end; });
    if (found.times.empty())
        return;
    found.before = found.times.front().begin - range.begin;
    found.after = range.end - found.times.back().end;
    found.between = range.length() - found.before - found.after;
    for (const Interval time : found.times)
        found.between -= time.length();
}

// Reorders `lengths`.
Time quantile(std::span<Time> lengths, double share)
{
    const auto at = lengths.begin() + std::lround(share * static_cast<double>(lengths.size() - 1));
    std::ranges::nth_element(lengths, at);
    return *at;
}

void describe(Iterations &found, bool has_start)
{
    Column<Time> all;
    all.reserve(found.times.size());
    for (const Interval time : found.times)
        all.push_back(time.length());
    std::span<Time> lengths = all;
    if (has_start && all.size() >= least_iterations) {
        std::vector<Time> next(
            all.begin() + 1,
            all.begin() + std::ssize(lengths.first(std::min(all.size(), warm_up_compared + 1))));
        found.has_warm_up = all.front() > 2 * quantile(next, 0.5);
        lengths = lengths.subspan(found.has_warm_up ? 1 : 0);
    }
    if (lengths.size() >= least_for_drift) {
        found.early = quantile(lengths.first(lengths.size() / 5), 0.5);
        found.late = quantile(lengths.last(lengths.size() / 5), 0.5);
    }
    found.median = quantile(lengths, 0.5);
    found.low = quantile(lengths, 0.1);
    found.high = quantile(lengths, 0.9);
    const auto [shortest, longest] = std::ranges::minmax(lengths);
    found.shortest = shortest;
    found.longest = longest;

    // The last iterations of a loop that slows down are drift, and no outliers.
    Time least = std::max({found.median, found.early, found.late}) * 3 / 2;
    const auto length_at = [&](std::size_t index) { return found.times[index].length(); };
    for (std::size_t index = found.has_warm_up ? 1 : 0; index < all.size(); ++index)
        if (length_at(index) > least) {
            found.worst.push_back(index);
            std::ranges::stable_sort(found.worst, std::greater(), length_at);
            if (found.worst.size() > worst_listed) {
                found.worst.pop_back();
                least = length_at(found.worst.back());
            }
        }
}

struct Spent {
    Time computing = 0;
    Time waiting = 0;
};

void add_thread(const Trace &trace, const Windows &windows, ThreadId id,
                std::span<const Interval> times, std::vector<Spent> &spent)
{
    Segments segments(trace, id, times.front());
    auto window =
        std::ranges::upper_bound(windows.intervals(), times.front().begin, {}, &Interval::end);
    for (std::size_t index = 0; index < times.size() && window != windows.intervals().end();) {
        const Interval both = {std::max(times[index].begin, window->begin),
                               std::min(times[index].end, window->end)};
        if (both.length() > 0) {
            segments.seek(both);
            segments.for_each([&](const Segment &segment) {
                const Time length = segment.end - segment.begin - segment.inside;
                spent[index].computing += segment.state == State::computing ? length : 0;
                spent[index].waiting += segment.state == State::waiting ? length : 0;
            });
        }
        if (times[index].end < window->end)
            ++index;
        else
            ++window;
    }
}

// Of one iteration, over some ranks.
struct CostSum {
    ExactSum compute_s;
    ExactSum wait_s;
    double most_compute_s = 0;
    RankId busiest = no_rank;

    void merge(const CostSum &other)
    {
        compute_s += other.compute_s;
        wait_s += other.wait_s;
        if (std::pair(other.most_compute_s, busiest) > std::pair(most_compute_s, other.busiest) &&
            other.most_compute_s > 0) {
            most_compute_s = other.most_compute_s;
            busiest = other.busiest;
        }
    }
};

std::vector<CostSum> sum_costs(const Trace &trace, const Selection &selection,
                               std::span<const Interval> times)
{
    std::vector<std::vector<CostSum>> parts(worker_count(), std::vector<CostSum>(times.size()));
    for_own_ranks(trace, [&](RankId rank, std::size_t worker) {
        if (!selection.has_rank(rank))
            return;
        std::vector<Spent> spent(times.size());
        for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
            if (trace.threads[id].working)
                add_thread(trace, Windows(trace, selection, id), id, times, spent);
        const double threads = trace.ranks[rank].working_threads;
        for (std::size_t index = 0; index < times.size(); ++index) {
            const double compute_s = seconds(spent[index].computing) / threads;
            parts[worker][index].merge({ExactSum(compute_s),
                                        ExactSum(seconds(spent[index].waiting) / threads),
                                        compute_s, rank});
        }
    });
    const auto merge = [](std::vector<CostSum> &sums, const std::vector<CostSum> &more) {
        for (std::size_t index = 0; index < sums.size(); ++index)
            sums[index].merge(more[index]);
    };
    for (; parts.size() > 1; parts.pop_back())
        merge(parts.front(), parts.back());
    return all_reduce(trace, std::move(parts.front()), merge);
}

} // namespace

Iterations find_iterations(const Trace &trace, const Selection &selection)
{
    const std::vector<RankId> ranks = selected_ranks(trace, selection);
    if (!trace.has_calls || ranks.empty())
        return {};
    std::vector<RankId> searched(std::min(ranks.size(), most_ranks_searched));
    for (std::size_t index = 0; index < searched.size(); ++index)
        searched[index] = ranks[index * ranks.size() / searched.size()];
    std::vector<Column<Interval>> parts(searched.size());
    const std::vector<RankLoop> loops = by_rank(trace, searched, [&](RankId rank, std::size_t) {
        return loop_of(trace, selection, rank,
                       parts[std::ranges::find(searched, rank) - searched.begin()]);
    });
    Column<Interval> times = std::exchange(parts.front(), {});
    for (const Column<Interval> &part : std::exchange(parts, {}))
        times.insert(times.end(), part.begin(), part.end());
    Iterations found = agree_on(loops, concatenate(trace, std::move(times)).data());
    keep_within(active_range(trace, selection), found);
    if (found.times.empty())
        return {};
    describe(found, found.first == 0 && !follows_gap(trace, selection));
    for (const std::size_t index : found.worst)
        found.worst_costs.push_back(costs_of(trace, selection, {&found.times[index], 1}).front());
    return found;
}

Column<IterationCost> costs_of(const Trace &trace, const Selection &selection,
                               std::span<const Interval> times)
{
    constexpr std::size_t at_once = 1 << 15; // bounds the memory
    const auto ranks = static_cast<double>(selected_ranks(trace, selection).size());
    Column<IterationCost> costs;
    while (costs.size() < times.size())
        for (const CostSum &sum :
             sum_costs(trace, selection,
                       times.subspan(costs.size(), std::min(at_once, times.size() - costs.size()))))
            costs.push_back({sum.compute_s.value() / ranks, sum.wait_s.value() / ranks,
                             sum.most_compute_s, sum.busiest});
    return costs;
}

} // namespace tlog

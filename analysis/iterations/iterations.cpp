#include "analysis/iterations/iterations.h"

#include "analysis/base/parallel.h"
#include "analysis/iterations/loop.h"
#include "analysis/model/segments.h"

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
    std::vector<Interval> times;
    Time total = 0;
};

// No call says where in the computing between two iterations one ends. It counts for the next
// one, unless the loop's ends show that each iteration computes after its calls. The outermost
// iteration gets no more of it than is usual; the rest is start-up, or the program's end.
void add_times(const Calls &calls, Interval active, const std::vector<CallId> &bounds,
               std::vector<Interval> &times)
{
    const auto left = [&](CallId call) {
        return std::max(active.begin, call > 0 ? calls.leave[call - 1] : dawn);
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

RankLoop loop_of(const Trace &trace, RankId id)
{
    const Rank &rank = trace.ranks[id];
    ThreadId busiest = rank.first_thread;
    for (ThreadId other = busiest; other < rank.first_thread + rank.thread_count; ++other)
        if (trace.threads[other].calls.size() > trace.threads[busiest].calls.size())
            busiest = other;
    const Calls &calls = trace.threads[busiest].calls;

    RankLoop loop;
    loop.rank = id;
    for (const Cycle &cycle : find_main_loop({trace, busiest})) {
        loop.marker = calls.place[cycle.marker];
        add_times(calls, rank.active, cycle.bounds, loop.times);
    }
    for (const Interval time : loop.times)
        loop.total += time.length();
    return loop;
}

// The count that most ranks agree on wins. An iteration ends when the last of them ends it.
Iterations agree_on(std::vector<RankLoop> loops)
{
    std::map<std::size_t, std::size_t> votes;
    for (const RankLoop &loop : loops)
        votes[loop.times.size()] += loop.times.empty() ? 0 : 1;
    RankLoop &chosen = *std::ranges::max_element(loops, {}, [&](const RankLoop &loop) {
        return std::pair(votes[loop.times.size()], loop.total);
    });
    Iterations found;
    found.marker = chosen.marker;
    found.times = std::exchange(chosen.times, {});
    if (!found.times.empty() && votes[found.times.size()] < loops.size())
        found.only_rank = chosen.rank;
    for (const RankLoop &loop : loops)
        for (std::size_t index = 0;
             loop.times.size() == found.times.size() && index < loop.times.size(); ++index)
            found.times[index] = {std::max(found.times[index].begin, loop.times[index].begin),
                                  std::max(found.times[index].end, loop.times[index].end)};
    return found;
}

void keep_within(Interval range, Iterations &found)
{
    found.first = static_cast<std::size_t>(
        std::ranges::lower_bound(found.times, range.begin, {}, &Interval::begin) -
        found.times.begin());
    std::erase_if(found.times,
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

void describe(Iterations &found)
{
    std::vector<Time> all;
    all.reserve(found.times.size());
    for (const Interval time : found.times)
        all.push_back(time.length());
    std::span<Time> lengths = all;
    if (found.first == 0 && all.size() >= least_iterations) {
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

void add_thread(const Trace &trace, const Selection &selection, ThreadId id,
                const std::vector<Interval> &times, std::vector<Spent> &spent)
{
    const Windows windows(trace, selection, id);
    Segments segments(trace, id, times.front());
    auto window = windows.intervals().begin();
    for (std::size_t index = 0; index < times.size() && window != windows.intervals().end();) {
        const Interval both = {std::max(times[index].begin, window->begin),
                               std::min(times[index].end, window->end)};
        if (both.length() > 0)
            for (segments.seek(both); segments.next();) {
                const Time length = segments->end - segments->begin - segments->inside;
                spent[index].computing += segments->state == State::computing ? length : 0;
                spent[index].waiting += segments->state == State::waiting ? length : 0;
            }
        if (times[index].end < window->end)
            ++index;
        else
            ++window;
    }
}

} // namespace

Iterations find_iterations(const Trace &trace, const Selection &selection)
{
    const std::vector<RankId> ranks = selected_ranks(trace, selection);
    if (!trace.has_calls || ranks.empty())
        return {};
    std::vector<RankLoop> loops(std::min(ranks.size(), most_ranks_searched));
    parallel_for(loops.size(), [&](std::size_t index, std::size_t) {
        loops[index] = loop_of(trace, ranks[index * ranks.size() / loops.size()]);
    });
    Iterations found = agree_on(std::move(loops));
    keep_within(active_range(trace, selection), found);
    if (found.times.empty())
        return {};
    describe(found);
    return found;
}

std::vector<IterationCost> costs_of(const Trace &trace, const Selection &selection,
                                    const std::vector<Interval> &times)
{
    if (times.empty())
        return {};
    const std::vector<RankId> ranks = selected_ranks(trace, selection);
    std::vector<IterationCost> costs(times.size());
    // Each job takes a share of the iterations, so that no sums need merging.
    const std::size_t jobs = std::min(worker_count(), times.size());
    parallel_for(jobs, [&](std::size_t job, std::size_t) {
        const std::size_t first = job * times.size() / jobs, end = (job + 1) * times.size() / jobs;
        const std::vector<Interval> own(times.data() + first, times.data() + end);
        for (const RankId id : ranks) {
            const Rank &rank = trace.ranks[id];
            std::vector<Spent> spent(own.size());
            for (ThreadId thread = rank.first_thread;
                 thread < rank.first_thread + rank.thread_count; ++thread)
                if (trace.threads[thread].working)
                    add_thread(trace, selection, thread, own, spent);
            for (std::size_t index = 0; index < own.size(); ++index) {
                IterationCost &cost = costs[first + index];
                const double compute_s = seconds(spent[index].computing) / rank.working_threads;
                cost.compute_s += compute_s / static_cast<double>(ranks.size());
                cost.wait_s += seconds(spent[index].waiting) / rank.working_threads /
                               static_cast<double>(ranks.size());
                if (compute_s > cost.most_compute_s) {
                    cost.most_compute_s = compute_s;
                    cost.busiest = id;
                }
            }
        }
    });
    return costs;
}

} // namespace tlog

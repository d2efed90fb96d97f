#include "analysis/code/pool.h"

#include "analysis/base/flat_map.h"
#include "analysis/model/delivery.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tlog
{

constexpr std::uint64_t hash_of(const FrameSum::Key &key)
{
    return hash_of(hash_of(key.pool + (key.is_late ? 1 : 0)) ^ pair_key(key.frame, key.before));
}

namespace
{

// An even function passes this many standard errors once in 700 tries.
constexpr double clear_errors = 3;
// With fewer, the error is not known well enough.
constexpr double least_samples = 5;
// Regions have no sampling error, but their times jitter too.
constexpr double least_part_of_cost = 0.01;

using FrameSums = FlatMap<FrameSum::Key, FrameSum>;

void add_stays(const Calls &calls, const Column<Stay> &stays, const StayRun &run, bool is_exact,
               FrameSums &sums)
{
    const auto key_of = [&](const Stay &stay) -> FrameSum::Key {
        const bool has_place = run.is_late && stay.next < calls.size();
        return {run.pool, stay.frame, has_place ? calls.place[stay.next] : PlaceId(none),
                run.is_late};
    };
    for (std::uint32_t at = run.first; at < run.end;) {
        const FrameSum::Key key = key_of(stays[at]);
        double weights = 0, squares = 0;
        for (; at < run.end && key_of(stays[at]) == key; ++at) {
            const auto weight = static_cast<double>(stays[at].weight);
            weights += weight;
            squares += weight * weight;
        }
        // However light, a sample has a weight and an error.
        const double scale = run.factor * 1e-9;
        FrameSum &sum = sums.at(key, {key, {}, {}});
        sum.weight += std::max(scale * weights, ExactSum::resolution);
        if (!is_exact)
            sum.squares += std::max(scale * scale * squares, ExactSum::resolution);
    }
}

// Adds each sample once to a pool, with the sum of the factors of all runs that hold it. Many ranks
// may wait for the same computing, and that does not make its samples any more.
void add_thread(const Trace &trace, const CodeMap &map, ThreadId thread,
                const Column<StayRun> &runs, const std::function<PoolKey(PoolKey)> &join,
                FrameSums &sums)
{
    struct Edge {
        PoolKey pool;
        double factor;
        std::uint32_t position;
        std::int8_t runs;
        bool is_late;
    };
    const Calls &calls = trace.threads[thread].calls;
    const Column<Stay> &stays = map.team_stays(thread);
    Column<Edge> edges;
    for (StayRun run : runs) {
        run.pool = join(run.pool);
        if (run.pool == no_pool || run.factor <= 0)
            continue;
        if (map.is_exact()) { // without an error, overlaps do not matter
            add_stays(calls, stays, run, true, sums);
        } else {
            edges.push_back({run.pool, run.factor, run.first, 1, run.is_late});
            edges.push_back({run.pool, -run.factor, run.end, -1, run.is_late});
        }
    }
    std::ranges::sort(edges, {}, [](const Edge &edge) {
        return std::tuple(edge.pool, edge.is_late, edge.position, edge.runs);
    });
    std::int64_t open = 0;
    double factor = 0;
    for (std::size_t index = 0; index + 1 < edges.size(); ++index) {
        const Edge &edge = edges[index];
        open += edge.runs;
        factor = open > 0 ? factor + edge.factor : 0;
        if (factor > 0)
            add_stays(calls, stays,
                      {edge.pool, factor, edge.position, edges[index + 1].position, edge.is_late},
                      false, sums);
    }
}

// Of a part's share of one side. One more sample is thought on either side of the divide, so that
// none out of few is not taken for certain.
double variance_of_share(SampleSum::Side part, SampleSum::Side all)
{
    if (all.weight <= 0)
        return 0;
    const double share = part.weight / all.weight, one = all.squares / all.weight;
    const double hedged = (part.weight + one) / (all.weight + 2 * one);
    const double seen =
        part.squares * (1 - share) * (1 - share) + (all.squares - part.squares) * share * share;
    return std::max({0.0, seen, hedged * (1 - hedged) * all.squares}) / (all.weight * all.weight);
}

} // namespace

void Pool::operator+=(const Pool &other)
{
    late_s += other.late_s;
    waiter_s += other.waiter_s;
    excess_s += other.excess_s;
}

Column<FrameSum> sum_samples(const Trace &trace, const CodeMap &map,
                             const std::vector<Column<StayRun>> &runs,
                             const std::function<PoolKey(PoolKey)> &join)
{
    const ThreadId first = own_threads(trace).begin;
    std::vector<FrameSums> parts(worker_count());
    for_own_threads(trace, [&](ThreadId id, std::size_t worker) {
        add_thread(trace, map, id, runs[id - first], join, parts[worker]);
    });
    Records<FrameSum> records;
    for (const auto &part : std::exchange(parts, {}))
        part.for_each(
            [&](const FrameSum::Key &, const FrameSum &sum) { records.of(0).push_back(sum); });
    deliver(trace, records,
            [&](const FrameSum &sum) { return owner_of(trace, late_rank_of(sum.key.pool)); });
    Column<FrameSum> sums = records.joined();
    sort_and_merge(
        sums,
        [](const FrameSum &sum) {
            return std::tuple(sum.key.pool, sum.key.frame, sum.key.is_late, sum.key.before);
        },
        [](FrameSum &sum, const FrameSum &part) {
            sum.weight += part.weight;
            sum.squares += part.squares;
        });
    return sums;
}

SampleSum &SampleSum::operator+=(const SampleSum &other)
{
    return *this = {{late.weight + other.late.weight, late.squares + other.late.squares},
                    {waiter.weight + other.waiter.weight, waiter.squares + other.waiter.squares}};
}

SampleSum &SampleSum::operator-=(const SampleSum &other)
{
    return *this = {{late.weight - other.late.weight, late.squares - other.late.squares},
                    {waiter.weight - other.waiter.weight, waiter.squares - other.waiter.squares}};
}

Evidence::Evidence(const Pool &pool, std::span<const FrameSum> sums)
    : late_s_(pool.late_s), waiter_s_(pool.waiter_s)
{
    for (const auto &[key, weight, squares] : sums) {
        if (leaves_.empty() || leaves_.back().frame != key.frame)
            leaves_.push_back({key.frame, {}, {}});
        SampleSum one;
        (key.is_late ? one.late : one.waiter) = SampleSum::Side{weight.value(), squares.value()};
        leaves_.back().sum += one;
        all_ += one;
        if (key.is_late)
            leaves_.back().late_before.emplace_back(key.before, weight.value());
    }
}

// The samples give only shares. The clocks give each side's whole time.
double Evidence::late_s(const SampleSum &part) const
{
    return all_.late.weight > 0 ? late_s_ * part.late.weight / all_.late.weight : 0;
}

// A side without samples may have spent all of its time in the part.
double Evidence::waiter_s(const SampleSum &part) const
{
    return all_.waiter.weight > 0 ? waiter_s_ * part.waiter.weight / all_.waiter.weight : waiter_s_;
}

double Evidence::error_s(const SampleSum &part) const
{
    return std::sqrt(late_s_ * late_s_ * variance_of_share(part.late, all_.late) +
                     waiter_s_ * waiter_s_ * variance_of_share(part.waiter, all_.waiter));
}

bool Evidence::stands_clear(const SampleSum &part) const
{
    // Samples of unequal weight count for less than their number.
    return part.late.weight * part.late.weight >= (least_samples - 0.5) * part.late.squares &&
           excess_s(part) > std::max(clear_errors * error_s(part), least_part_of_cost * cost_s());
}

bool Evidence::is_nearly_all(const SampleSum &part) const
{
    return part.late.weight >= 0.9 * all_.late.weight;
}

} // namespace tlog

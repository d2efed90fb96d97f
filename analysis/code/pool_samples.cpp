#include "analysis/code/pool_samples.h"

#include "analysis/model/delivery.h"
#include "analysis/model/prefetch.h"

#include <tuple>

namespace tlog
{

// Adds one period's stays. Those in a row often share their key, and then one search of the table.
class PoolSamples::Adder
{
public:
    Adder(const Calls &calls, Use use, bool has_error, FrameSums &sums)
        : calls_(calls), use_(use), has_error_(has_error), sums_(sums)
    {
    }

    void add(const Stay &stay)
    {
        const PlaceId before = use_.is_late ? calls_.place_ahead(stay.next) : PlaceId(none);
        if (stay.frame != frame_ || before != before_)
            flush();
        frame_ = stay.frame;
        before_ = before;
        const auto weight = static_cast<double>(stay.weight);
        weights_ += weight;
        squares_ += weight * weight;
        is_empty_ = false;
    }

    void flush()
    {
        if (std::exchange(is_empty_, true))
            return;
        const FrameSum::Key key{use_.pool, frame_, before_, use_.is_late};
        FrameSum &sum = sums_.at(key, {key, {}, {}});
        // However light, a sample has a weight and an error.
        const double scale = use_.factor * 1e-9;
        sum.weight += std::max(scale * weights_, ExactSum::resolution);
        if (has_error_)
            sum.squares += std::max(scale * scale * squares_, ExactSum::resolution);
        weights_ = squares_ = 0;
    }

private:
    const Calls &calls_;
    Use use_;
    bool has_error_;
    FrameSums &sums_;
    bool is_empty_ = true;
    FrameId frame_ = none;
    PlaceId before_ = none;
    double weights_ = 0;
    double squares_ = 0;
};

PoolSamples::PoolSamples(const Trace &trace, const CodeMap &map)
    : trace_(trace), map_(map), first_thread_(own_threads(trace).begin),
      runs_(map.is_exact() ? 0 : own_threads(trace).size()), workers_(worker_count())
{
}

void PoolSamples::add(ThreadId thread, Interval period, Use use, std::size_t worker)
{
    if (!map_.is_exact())
        add_samples(thread, period, use, workers_[worker].sample_hint);
    else if (use.factor > 0 && trace_.threads[thread].working)
        add_regions(thread, period, use, workers_[worker]);
}

// Regions have no error, so it does not matter which periods overlap, and they are added at once.
void PoolSamples::add_regions(ThreadId thread, Interval period, Use use, Worker &worker) const
{
    if (std::exchange(worker.thread, thread) != thread || !worker.stays)
        worker.stays.emplace(map_.region_stays(thread));
    Adder adder(trace_.threads[thread].calls, use, false, worker.of_regions);
    worker.stays->for_each(period, [&](const Stay &stay) { adder.add(stay); });
    adder.flush();
}

void PoolSamples::add_samples(ThreadId thread, Interval period, Use use, std::size_t &hint)
{
    const Column<Stay> &stays = map_.team_stays(thread);
    const std::size_t first = hint = first_stay_from(stays, period.begin, hint);
    for (const std::size_t back : {16, 21})
        prefetch_up_to(stays, first - back);
    const std::size_t end = first_stay_from(stays, period.end, first);
    if (first == end)
        return;
    Column<Run> &runs = runs_[thread - first_thread_];
    if (Run *last = runs.empty() ? nullptr : &runs.back(); last && last->use.pool == use.pool &&
                                                           last->use.is_late == use.is_late &&
                                                           last->first == first && last->end == end)
        last->use.factor += use.factor;
    else
        runs.push_back({use, static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end)});
}

// Adds each sample once to a pool, with the sum of the factors of all runs that hold it. Many ranks
// may wait for the same computing, and that does not make its samples any more.
void PoolSamples::sum_samples(ThreadId thread, const Join &join, FrameSums &sums) const
{
    struct Edge {
        PoolKey pool;
        double factor;
        std::uint32_t position;
        std::int8_t runs;
        bool is_late;
    };
    Column<Edge> edges;
    for (const auto &[use, first, end] : runs_[thread - first_thread_]) {
        if (const PoolKey pool = join(use.pool); pool != no_pool && use.factor > 0) {
            edges.push_back({pool, use.factor, first, 1, use.is_late});
            edges.push_back({pool, -use.factor, end, -1, use.is_late});
        }
    }
    std::ranges::sort(edges, {}, [](const Edge &edge) {
        return std::tuple(edge.pool, edge.is_late, edge.position, edge.runs);
    });
    const Column<Stay> &stays = map_.team_stays(thread);
    std::int64_t open = 0;
    double factor = 0;
    for (std::size_t index = 0; index + 1 < edges.size(); ++index) {
        const Edge &edge = edges[index];
        open += edge.runs;
        factor = open > 0 ? factor + edge.factor : 0;
        if (factor <= 0)
            continue;
        Adder adder(trace_.threads[thread].calls, {edge.pool, factor, edge.is_late}, true, sums);
        for (std::uint32_t at = edge.position; at < edges[index + 1].position; ++at)
            adder.add(stays[at]);
        adder.flush();
    }
}

Column<FrameSum> PoolSamples::sum(const Join &join) const
{
    Records<FrameSum> records;
    if (map_.is_exact()) {
        for (const Worker &worker : workers_)
            worker.of_regions.for_each([&](const FrameSum::Key &, FrameSum sum) {
                sum.key.pool = join(sum.key.pool);
                if (sum.key.pool != no_pool)
                    records.of(0).push_back(sum);
            });
    } else {
        std::vector<FrameSums> parts(worker_count());
        for_own_threads(
            trace_, [&](ThreadId id, std::size_t worker) { sum_samples(id, join, parts[worker]); });
        for (const auto &part : parts)
            part.for_each(
                [&](const FrameSum::Key &, const FrameSum &sum) { records.of(0).push_back(sum); });
    }
    deliver(trace_, records,
            [&](const FrameSum &sum) { return owner_of(trace_, late_rank_of(sum.key.pool)); });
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

} // namespace tlog

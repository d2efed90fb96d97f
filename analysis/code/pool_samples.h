// Adds up the samples, or the regions' stays, of the periods that count for each pool.
#pragma once

#include "analysis/code/pool.h"

#include <functional>

namespace tlog
{

constexpr std::uint64_t hash_of(const FrameSum::Key &key)
{
    return hash_of(hash_of(key.pool + (key.is_late ? 1 : 0)) ^ pair_key(key.frame, key.before));
}

class PoolSamples
{
public:
    // The side of a pool that a period counts for, and how much.
    struct Use {
        PoolKey pool = no_pool;
        double factor = 0;
        bool is_late = false;
    };
    using Join = std::function<PoolKey(PoolKey)>;

    PoolSamples(const Trace &trace, const CodeMap &map);

    // For an own thread, and by one worker at a time for each. Periods should come last first.
    void add(ThreadId thread, Interval period, Use use, std::size_t worker);
    // Collective. Each pool counts for the one that join() gives, which may be no_pool. Returns the
    // sums of the pools of this process's ranks, by pool and then by frame.
    Column<FrameSum> sum(const Join &join) const;

private:
    using FrameSums = FlatMap<FrameSum::Key, FrameSum>;
    // Some of a thread's CodeMap::team_stays().
    struct Run {
        Use use;
        std::uint32_t first = 0;
        std::uint32_t end = 0;
    };
    struct alignas(64) Worker {
        std::size_t sample_hint = 0;
        ThreadId thread = none;
        std::optional<RegionStays> stays; // of that thread
        FrameSums of_regions;
    };
    class Adder;

    void add_samples(ThreadId thread, Interval period, Use use, std::size_t &hint);
    void add_regions(ThreadId thread, Interval period, Use use, Worker &worker) const;
    void sum_samples(ThreadId thread, const Join &join, FrameSums &sums) const;

    const Trace &trace_;
    const CodeMap &map_;
    ThreadId first_thread_;
    std::vector<Column<Run>> runs_; // by own thread
    std::vector<Worker> workers_;
};

} // namespace tlog

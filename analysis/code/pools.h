// Sorts the waiting that computing causes into pools, as find_causes() tells of it.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/code/caused.h"
#include "analysis/code/pool_samples.h"
#include "analysis/model/delivery.h"

#include <array>
#include <map>
#include <tuple>

namespace tlog
{

class Pools
{
public:
    struct OfRank {
        std::map<PoolKey, Pool> pools;
        CausedOtherwise otherwise;
    };

    Pools(const Trace &trace, const CodeMap &map);

    void add(const Excess &excess, std::size_t worker);
    // Collective: hands each pool to the owner of its late rank.
    void finish();

    const Trace &trace() const { return trace_; }
    const CodeMap &map() const { return map_; }
    const OfRank &of(RankId own_rank) const { return ranks_[own_rank - own_ranks_.begin]; }
    const PoolSamples &samples() const { return samples_; }

private:
    // Waits that compared a late thread over the same period, as many do after a collective.
    struct Lateness {
        ThreadId thread;
        PlaceId late_for;
        Interval period;
        ExactSum factor;
        Time excess = 0;
        std::uint64_t waiters = 1;

        // By thread, and then the last first.
        auto key() const { return std::tuple(std::uint32_t{thread}, -period.end, -period.begin); }
        void merge(const Lateness &other);
    };
    struct Sums {
        PoolKey pool = no_pool;
        ExactSum late_s{}, waiter_s{}, blocked_s{}, unclear_s{};
    };
    // A Lateness in a worker's list. Its hash spares most searches a look at the list.
    struct Recent {
        std::uint32_t hash = 0;
        std::uint32_t place = 0;
    };
    struct alignas(64) Worker {
        FlatMap<PoolKey, Sums> sums;
        std::array<std::size_t, 256> outage_hints{}; // by thread, modulo their number
        std::vector<Recent> recent;                  // by the high bits of their hash
    };

    static void combine(Column<Lateness> &list);
    Time running_in(const Excess::Side &side, Worker &worker) const;
    void add_lateness(const Lateness &lateness, std::size_t worker);
    void gather_sums();
    void add_late_side(ThreadId thread, std::size_t worker);

    const Trace &trace_;
    const CodeMap &map_;
    IdRange<RankId> own_ranks_;
    std::vector<Worker> workers_;
    Records<Lateness> lateness_;
    PoolSamples samples_;
    std::vector<OfRank> ranks_;
};

} // namespace tlog

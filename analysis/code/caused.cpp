#include "analysis/code/caused.h"

#include "analysis/code/pools.h"
#include "analysis/code/split.h"

#include <map>

namespace tlog
{
namespace
{

double cost_of(const std::vector<CausedByCode> &parts, bool with_vague)
{
    double cost_s = 0;
    for (const CausedByCode &part : parts)
        cost_s += with_vague || !part.is_vague ? part.cost_s : 0;
    return cost_s;
}

// One part for each function to change, so that giving each rank a copy stays cheap.
std::vector<CausedByCode> coarsened(const std::vector<CausedByCode> &parts, const CodeMap &map)
{
    std::map<RoutineId, CausedByCode> sums;
    std::map<RoutineId, double> most_s;
    for (const CausedByCode &part : parts) {
        const RoutineId routine = map.frames()[part.to_change].routine;
        CausedByCode &sum = sums[routine];
        const double cost_s = sum.cost_s + part.cost_s, excess_s = sum.excess_s + part.excess_s;
        if (part.cost_s >= most_s[routine]) {
            most_s[routine] = part.cost_s;
            sum = part;
        }
        sum.frame = sum.to_change;
        sum.cost_s = cost_s;
        sum.excess_s = excess_s;
    }
    std::vector<CausedByCode> result;
    result.reserve(sums.size());
    for (const auto &[routine, sum] : sums)
        result.push_back(sum);
    return result;
}

// What is found of the waiting that one rank causes.
struct Verdict {
    std::vector<CausedByCode> paths;
    CausedOtherwise otherwise;
    Pool rest;                      // that is not explained yet
    std::vector<PoolKey> rest_keys; // of the pools in it

    // Takes the rank's share, `own`, of the parts of `whole`.
    void accept(const std::vector<CausedByCode> &parts, const Pool &whole, RankId rank,
                const Pool &own)
    {
        otherwise.unclear_s += own.cost_s();
        for (CausedByCode part : parts) {
            part.rank = rank;
            part.cost_s *= own.cost_s() / whole.cost_s();
            part.excess_s *= own.excess_s / whole.cost_s();
            part.of_all_ranks = &own != &whole;
            otherwise.unclear_s -= part.cost_s;
            paths.push_back(part);
        }
        otherwise.unclear_s = std::max(otherwise.unclear_s, 0.0);
    }
};

// Like waits are judged alone if they have the samples for it. The rest of a rank's are judged
// together, and then the rest of all ranks'.
class Judge
{
public:
    explicit Judge(const Pools &pools)
        : trace_(pools.trace()), pools_(pools), tree_(trace_, pools.map()), own_(own_ranks(trace_)),
          verdicts_(own_.size())
    {
    }

    std::vector<Verdict> run()
    {
        judge_each_pool();
        judge_each_rank();
        judge_all_ranks();
        return all_gather(trace_, std::move(verdicts_));
    }

private:
    void judge_each_pool()
    {
        sums_ = pools_.samples().sum(std::identity());
        for_own_ranks(trace_, [&](RankId rank, std::size_t) {
            Verdict &verdict = verdicts_[rank - own_.begin];
            verdict.otherwise = pools_.of(rank).otherwise;
            for (const auto &[key, pool] : pools_.of(rank).pools) {
                const std::vector<CausedByCode> parts = split(key, pool);
                if (2 * cost_of(parts, false) >= pool.cost_s()) {
                    verdict.accept(parts, pool, rank, pool);
                } else {
                    verdict.rest += pool;
                    verdict.rest_keys.push_back(key);
                }
            }
        });
    }

    void judge_each_rank()
    {
        const auto whole_rank = [](PoolKey key) { return pair_key(late_rank_of(key), 0); };
        sum_rests(whole_rank);
        for_own_ranks(trace_, [&](RankId rank, std::size_t) {
            Verdict &verdict = verdicts_[rank - own_.begin];
            if (const auto parts = split(pair_key(rank, 0), verdict.rest); !parts.empty()) {
                verdict.accept(parts, verdict.rest, rank, verdict.rest);
                verdict.rest = {};
                verdict.rest_keys.clear();
            }
        });
    }

    void judge_all_ranks()
    {
        sum_rests([](PoolKey) { return PoolKey{0}; });
        const Pool all = sum_ranks(
            trace_, [&](RankId rank, std::size_t) { return verdicts_[rank - own_.begin].rest; });
        const auto common =
            ask_owner(trace_, 0, [&] { return coarsened(split(0, all), pools_.map()); });
        for (RankId rank = own_.begin; rank < own_.end; ++rank)
            if (Verdict &verdict = verdicts_[rank - own_.begin]; verdict.rest.cost_s() > 0)
                verdict.accept(common, all, rank, verdict.rest);
    }

    void sum_rests(PoolKey (*join)(PoolKey))
    {
        std::vector<PoolKey> keys;
        for (const Verdict &verdict : verdicts_)
            keys.insert(keys.end(), verdict.rest_keys.begin(), verdict.rest_keys.end());
        keys = all_gather(trace_, std::move(keys));
        sums_.clear();
        if (keys.empty())
            return;
        sums_ = pools_.samples().sum([&](PoolKey key) {
            return std::ranges::binary_search(keys, key) ? join(key) : no_pool;
        });
    }

    std::vector<CausedByCode> split(PoolKey key, const Pool &pool) const
    {
        const auto sums = std::ranges::equal_range(
            sums_, key, {}, [](const FrameSum &sum) { return sum.key.pool; });
        if (pool.cost_s() <= 0 ||
            std::ranges::none_of(sums, [](const FrameSum &sum) { return sum.key.is_late; }))
            return {};
        return split_cost(pools_.map(), tree_, Evidence(pool, {sums.begin(), sums.end()}));
    }

    const Trace &trace_;
    const Pools &pools_;
    FunctionTree tree_;
    IdRange<RankId> own_;
    std::vector<Verdict> verdicts_; // by own rank
    Column<FrameSum> sums_;         // of the pools that are being judged
};

} // namespace

CodeCauses name_causes(Pools &pools)
{
    pools.finish();
    CodeCauses causes;
    for (const Verdict &verdict : Judge(pools).run()) {
        causes.paths.insert(causes.paths.end(), verdict.paths.begin(), verdict.paths.end());
        causes.otherwise.push_back(verdict.otherwise);
    }
    std::ranges::stable_sort(causes.paths, std::greater(), &CausedByCode::cost_s);
    return causes;
}

} // namespace tlog

#include "analysis/code/caused.h"

#include "analysis/base/parallel.h"
#include "analysis/code/split.h"
#include "analysis/model/outages.h"

#include <algorithm>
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

// Like waits are judged alone if they have the samples for it. The rest of a rank's are judged
// together, and then the rest of all ranks'.
class Judge
{
public:
    Judge(const Trace &trace, const CodeMap &map) : trace_(trace), map_(map), tree_(trace, map) {}

    // Returns what is left for all ranks together.
    Pool judge_rank(RankId rank, const std::deque<Pool> &pools, std::vector<CausedByCode> &paths,
                    CausedOtherwise &otherwise) const
    {
        Pool rest;
        for (const Pool &pool : pools) {
            const std::vector<CausedByCode> parts = split(pool);
            if (2 * cost_of(parts, false) >= pool.cost_s())
                accept(parts, pool, rank, pool, paths, otherwise);
            else
                rest.merge(pool);
        }
        const std::vector<CausedByCode> parts = split(rest);
        if (parts.empty())
            return rest;
        accept(parts, rest, rank, rest, paths, otherwise);
        return {};
    }

    std::vector<CausedByCode> split(const Pool &pool) const
    {
        if (pool.late.runs.empty() || pool.cost_s() <= 0)
            return {};
        return split_cost(map_, tree_, Evidence(trace_, map_, pool));
    }

    // Gives a rank its share, `own`, of the parts of `whole`.
    static void accept(const std::vector<CausedByCode> &parts, const Pool &whole, RankId rank,
                       const Pool &own, std::vector<CausedByCode> &paths,
                       CausedOtherwise &otherwise)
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

private:
    const Trace &trace_;
    const CodeMap &map_;
    FunctionTree tree_;
};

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

} // namespace

CodeBlame::CodeBlame(const Trace &trace, const CodeMap &map)
    : trace_(trace), map_(map), cursors_(trace.threads.size()), pools_(trace.ranks.size())
{
    causes_.otherwise.resize(trace.ranks.size());
}

// A region holds the time that it sleeps, but no sample does.
Time CodeBlame::blocked_in(const Excess::Side &side)
{
    const Thread &thread = trace_.threads[side.thread];
    if (map_.is_exact() || thread.outages.empty())
        return 0;
    return std::min(side.computing,
                    lost_in(thread, side.period, cursors_[side.thread].outage).blocked);
}

void CodeBlame::add_side(Pool::Side &to, const Excess::Side &side, Time running, double factor)
{
    to.running_s += factor * seconds(running);
    const std::vector<Stay> &stays = map_.team_stays(side.thread);
    std::size_t &first = cursors_[side.thread].stay;
    first = first_stay_from(stays, side.period.begin, first);
    const std::size_t end = first_stay_from(stays, side.period.end, first);
    const auto add_run = [&](std::size_t from, std::size_t up_to, double part) {
        const Pool::Run run{side.thread, static_cast<std::uint32_t>(from),
                            static_cast<std::uint32_t>(up_to), factor * part};
        if (Pool::Run *last = to.runs.empty() ? nullptr : &to.runs.back();
            last && last->thread == run.thread && last->first == run.first && last->end == run.end)
            last->factor += run.factor;
        else
            to.runs.push_back(run);
    };
    if (first < end)
        add_run(first, end, 1);
    if (!map_.is_exact() || first == 0)
        return;
    // A wait for progress may begin in the midst of a region's stay.
    const Stay &stay = stays[first - 1];
    if (const Time inside = std::min(stay.time + stay.weight, side.period.end) - side.period.begin;
        inside > 0)
        add_run(first - 1, first, static_cast<double>(inside) / static_cast<double>(stay.weight));
}

void CodeBlame::close(Arrival &arrival)
{
    if (arrival.pool)
        arrival.pool->excess_s += arrival.excess_s / arrival.waiters;
}

void CodeBlame::count_once(const Excess::Side &late, Time excess, Pool &pool)
{
    Arrival &arrival = cursors_[late.thread].arrival;
    if (late.period.end != arrival.period.end) {
        close(arrival);
        arrival = {late.period, std::min(arrival.counted_from, arrival.period.begin), &pool};
    }
    arrival.period.begin = std::min(arrival.period.begin, late.period.begin);
    // The excess is most likely in the part that the periods share, so it is new only if most is.
    const Time shared = late.period.end - arrival.counted_from;
    arrival.excess_s += 2 * shared < late.period.length() ? seconds(excess) : 0;
    ++arrival.waiters;
}

void CodeBlame::add(const Excess &excess)
{
    const RankId rank = trace_.threads[excess.late.thread].rank;
    const Time late = excess.late.computing - blocked_in(excess.late);
    const Time waiter = excess.waiter.computing - blocked_in(excess.waiter);
    const Time running = std::max<Time>(late - waiter, 0);
    const Time whole = std::max(excess.late.computing - excess.waiter.computing, running);
    const double factor = excess.cost_s / seconds(whole);
    causes_.otherwise[rank].blocked_s += factor * seconds(whole - running);
    if (running == 0)
        return;
    if (map_.source() == CodeSource::nothing) {
        causes_.otherwise[rank].unclear_s += factor * seconds(running);
        return;
    }
    std::deque<Pool> &pools = pools_[rank];
    const std::size_t index = pool_ids_.at(pair_key(rank, excess.late_for), pools.size());
    Pool &pool = index < pools.size() ? pools[index] : pools.emplace_back();
    add_side(pool.late, excess.late, late, factor);
    add_side(pool.waiter, excess.waiter, waiter, factor);
    // The period of a rank that finished early may hold waits, which count their own excess.
    const Time lateness = excess.late.period.end - excess.waiter.period.end;
    count_once(excess.late, excess.finished_early ? std::min(running, lateness) : running, pool);
}

CodeCauses CodeBlame::finish()
{
    if (pool_ids_.size() == 0)
        return std::move(causes_);
    for (Cursor &cursor : cursors_)
        close(cursor.arrival);
    const std::size_t ranks = trace_.ranks.size();
    const Judge judge(trace_, map_);
    std::vector<std::vector<CausedByCode>> paths(ranks);
    std::vector<Pool> rests(ranks);
    parallel_for(ranks, [&](std::size_t rank, std::size_t) {
        rests[rank] = judge.judge_rank(rank, pools_[rank], paths[rank], causes_.otherwise[rank]);
    });
    Pool all;
    for (const Pool &rest : rests)
        all.merge(rest);
    const std::vector<CausedByCode> common = coarsened(judge.split(all), map_);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        if (rests[rank].cost_s() > 0)
            Judge::accept(common, all, rank, rests[rank], paths[rank], causes_.otherwise[rank]);
        causes_.paths.insert(causes_.paths.end(), paths[rank].begin(), paths[rank].end());
    }
    std::ranges::stable_sort(causes_.paths, std::greater(), &CausedByCode::cost_s);
    return std::move(causes_);
}

} // namespace tlog

#include "analysis/code/pools.h"

#include "analysis/model/outages.h"

namespace tlog
{

Pools::Pools(const Trace &trace, const CodeMap &map)
    : trace_(trace), map_(map), own_ranks_(own_ranks(trace)), workers_(worker_count()),
      samples_(trace, map), ranks_(own_ranks_.size())
{
}

// A region holds the time that it sleeps, but no sample does.
Time Pools::running_in(const Excess::Side &side, Worker &worker) const
{
    const Thread &thread = trace_.threads[side.thread];
    if (map_.is_exact() || thread.outages.empty())
        return side.computing;
    std::size_t &hint = worker.outage_hints[side.thread % worker.outage_hints.size()];
    return std::max<Time>(0, side.computing - lost_in(thread, side.period, hint).blocked);
}

void Pools::Lateness::merge(const Lateness &other)
{
    factor += other.factor;
    excess += other.excess;
    waiters += other.waiters;
}

// Most equal ones are merged here already, which keeps the list and its sorting short.
void Pools::add_lateness(const Lateness &lateness, std::size_t worker)
{
    constexpr int hash_bits = 15;
    Column<Lateness> &list = lateness_.of(worker);
    std::vector<Recent> &table = workers_[worker].recent;
    table.resize(1 << hash_bits);
    const std::uint32_t hash = hash_of(hash_of(lateness.period.end) + lateness.period.begin) >> 32;
    Recent &recent = table[hash >> (32 - hash_bits)];
    if (recent.hash == hash && recent.place < list.size() &&
        list[recent.place].key() == lateness.key())
        return list[recent.place].merge(lateness);
    recent = {hash, static_cast<std::uint32_t>(list.size())};
    list.push_back(lateness);
}

void Pools::add(const Excess &excess, std::size_t index)
{
    Worker &worker = workers_[index];
    const PoolKey pool = pair_key(trace_.threads[excess.late.thread].rank, excess.late_for);
    const Time late = running_in(excess.late, worker), waiter = running_in(excess.waiter, worker);
    const Time running = std::max<Time>(late - waiter, 0);
    const Time whole = std::max(excess.late.computing - excess.waiter.computing, running);
    const double factor = excess.cost_s / seconds(whole);
    Sums &sums = worker.sums.at(pool, {pool});
    sums.blocked_s += factor * seconds(whole - running);
    if (running == 0)
        return;
    if (map_.source() == CodeSource::nothing) {
        sums.unclear_s += factor * seconds(running);
        return;
    }
    sums.late_s += factor * seconds(late);
    sums.waiter_s += factor * seconds(waiter);
    samples_.add(excess.waiter.thread, excess.waiter.period, {pool, factor}, index);
    // The period of a rank that finished early may hold waits, which count their own excess.
    const Time lateness = excess.late.period.end - excess.waiter.period.end;
    add_lateness({excess.late.thread, excess.late_for, excess.late.period, ExactSum(factor),
                  excess.finished_early ? std::min(running, lateness) : running},
                 index);
}

void Pools::combine(Column<Lateness> &list)
{
    sort_and_merge(
        list, [](const Lateness &one) { return one.key(); },
        [](Lateness &sum, const Lateness &part) { sum.merge(part); });
}

void Pools::gather_sums()
{
    Records<Sums> records;
    for (const Worker &worker : std::exchange(workers_, {}))
        worker.sums.for_each([&](PoolKey, const Sums &sums) { records.of(0).push_back(sums); });
    deliver(trace_, records,
            [&](const Sums &sums) { return owner_of(trace_, late_rank_of(sums.pool)); });
    Column<Sums> all = records.joined();
    sort_and_merge(all, &Sums::pool, [](Sums &sum, const Sums &part) {
        for (const auto field :
             {&Sums::late_s, &Sums::waiter_s, &Sums::blocked_s, &Sums::unclear_s})
            sum.*field += part.*field;
    });
    for (const Sums &sums : all) {
        OfRank &rank = ranks_[late_rank_of(sums.pool) - own_ranks_.begin];
        rank.otherwise.blocked_s += sums.blocked_s.value();
        rank.otherwise.unclear_s += sums.unclear_s.value();
        if (sums.late_s.value() > 0)
            rank.pools[sums.pool] = {sums.late_s.value(), sums.waiter_s.value()};
    }
}

// One arrival of a thread may end many waits. Its excess over their mean counts once.
void Pools::add_late_side(ThreadId thread, std::size_t worker)
{
    Column<Lateness> own;
    for (const Column<Lateness> &list : lateness_.lists) {
        const auto part = std::ranges::equal_range(list, thread, {}, &Lateness::thread);
        own.insert(own.end(), part.begin(), part.end());
    }
    combine(own);
    const RankId rank = trace_.threads[thread].rank;
    Time counted_from = forever; // what follows is counted for later arrivals
    for (const Lateness *first = own.begin(), *one = first; first != own.end(); first = one) {
        const PoolKey pool = pair_key(rank, first->late_for);
        double excess_s = 0, waiters = 0;
        for (; one != own.end() && one->period.end == first->period.end; ++one) {
            samples_.add(thread, one->period, {pool, one->factor.value(), true}, worker);
            // The excess is most likely in the part that the periods share, so it is new only if
            // most of the period is.
            if (2 * (one->period.end - counted_from) < one->period.length())
                excess_s += seconds(one->excess);
            waiters += static_cast<double>(one->waiters);
        }
        ranks_[rank - own_ranks_.begin].pools[pool].excess_s += excess_s / waiters;
        counted_from = std::min(counted_from, one[-1].period.begin);
    }
}

void Pools::finish()
{
    gather_sums();
    parallel_for(lateness_.lists.size(),
                 [&](std::size_t list, std::size_t) { combine(lateness_.of(list)); });
    deliver(trace_, lateness_,
            [&](const Lateness &one) { return owner_of(trace_, trace_.threads[one.thread].rank); });
    if (!trace_.processes->is_alone())
        combine(lateness_.lists.back());
    for_own_ranks(trace_, [&](RankId rank, std::size_t worker) {
        for (auto [id, end] = threads_of(trace_, rank); id < end; ++id)
            add_late_side(id, worker);
    });
    lateness_ = {};
}

} // namespace tlog

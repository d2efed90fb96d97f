// Spreads a pass over the threads and processes of an analysis. Each process owns a range of the
// trace's ranks: it alone reads their events from the trace, and writes their columns.
//
// All that returns a result here is collective, and gives every process the same one.
#pragma once

#include "analysis/base/parallel.h"
#include "analysis/base/processes.h"
#include "analysis/base/progress.h"
#include "analysis/base/serial.h"
#include "analysis/model/trace.h"

#include <algorithm>
#include <future>
#include <iterator>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

namespace tlog
{

template <class Index>
struct IdRange {
    Index begin;
    Index end;

    std::size_t size() const { return static_cast<std::size_t>(end - begin); }
    bool contains(Index id) const { return id >= begin && id < end; }
};

IdRange<RankId> ranks_of_process(const Trace &trace, std::size_t process);
IdRange<RankId> own_ranks(const Trace &trace);
IdRange<ThreadId> threads_of(const Trace &trace, IdRange<RankId> ranks);
IdRange<ThreadId> threads_of(const Trace &trace, RankId rank);
IdRange<ThreadId> own_threads(const Trace &trace);
std::size_t owner_of(const Trace &trace, RankId rank);

// Like parallel_for(), over this process's ranks or their threads.
void for_own_ranks(const Trace &trace, const std::function<void(RankId, std::size_t)> &job);
void for_own_threads(const Trace &trace, const std::function<void(ThreadId, std::size_t)> &job);

// For a pass that leaves cores idle: runs it in the background, while the caller goes on. Several
// processes run it only when its result is asked for, as their collective steps must keep one
// order.
template <class Pass>
auto start_pass(const Trace &trace, Pass pass)
{
    const bool has_room = trace.processes->is_alone() && has_room_for_passes();
    return std::async(has_room ? std::launch::async | std::launch::deferred : std::launch::deferred,
                      std::move(pass));
}

// Reports how many of this process's ranks a pass has done. Any worker may call it.
class RankProgress
{
public:
    RankProgress(const Trace &trace, const Progress &progress, const char *stage);
    void add_rank(); // throws Cancelled

private:
    const Progress &progress_;
    const char *stage_;
    double ranks_;
    double done_ = 0;
    std::mutex mutex_;
};

// merge(T &sum, T &&part) gets the processes' values in order, but grouped by their number. So
// it must be associative, which a sum of fractions is not: see sum_ranks().
template <class T, class Merge>
T all_reduce(const Trace &trace, T value, Merge merge)
{
    if (trace.processes->is_alone())
        return value;
    std::string own = pack(std::exchange(value, {}));
    return unpack<T>(
        trace.processes->all_reduce(std::move(own), [&](std::string &sum, const std::string &part) {
            T both = unpack<T>(sum);
            merge(both, unpack<T>(part));
            sum = pack(both);
        }));
}

// For whole numbers.
template <class T>
T all_sum(const Trace &trace, T value)
{
    return all_reduce(trace, std::move(value), [](T &sum, const T &part) { sum += part; });
}

// The items of all processes, in their order.
template <class T>
std::vector<T> all_gather(const Trace &trace, std::vector<T> own)
{
    return all_reduce(trace, std::move(own), [](std::vector<T> &all, std::vector<T> part) {
        std::ranges::move(part, std::back_inserter(all));
    });
}

// What find() returns in the process that owns a rank.
template <class Find>
auto ask_owner(const Trace &trace, RankId rank, Find find)
{
    if (trace.processes->is_alone())
        return find();
    const std::size_t owner = owner_of(trace, rank);
    return unpack<decltype(find())>(
        trace.processes->broadcast(owner == trace.processes->index() ? pack(find()) : "", owner));
}

// find(rank, worker) for each of the sorted ranks, in their order.
template <class Find>
auto by_rank(const Trace &trace, const std::vector<RankId> &ranks, Find find)
{
    const IdRange<RankId> own = own_ranks(trace);
    const auto first = std::ranges::lower_bound(ranks, own.begin);
    std::vector<decltype(find(RankId(), 0))> found(std::ranges::lower_bound(ranks, own.end) -
                                                   first);
    parallel_for(found.size(), [&](std::size_t index, std::size_t worker) {
        found[index] = find(first[static_cast<std::ptrdiff_t>(index)], worker);
    });
    return all_gather(trace, std::move(found));
}

template <class Find>
auto by_rank(const Trace &trace, Find find)
{
    std::vector<RankId> all(trace.ranks.size());
    std::iota(all.begin(), all.end(), 0);
    return by_rank(trace, all, find);
}

// Adds up the ranks' parts over one fixed binary tree. So a sum's rounding, and what an inexact
// merge keeps, do not depend on who had which ranks.
template <class T>
struct RankTree {
    struct Subtree {
        std::uint32_t first = 0;
        std::uint32_t size = 0;
        T sum{};
    };
    std::vector<Subtree> subtrees; // in order, and each as large as can be

    void add(Subtree next, auto &merge)
    {
        for (; !subtrees.empty() && subtrees.back().size == next.size &&
               subtrees.back().first % (2 * next.size) == 0;
             subtrees.pop_back()) {
            merge(subtrees.back().sum, std::move(next.sum));
            next = std::move(subtrees.back());
            next.size *= 2;
        }
        subtrees.push_back(std::move(next));
    }
};

// Merges part_of(rank, worker) of all ranks, by merge(T &lower_ranks, T &&higher_ranks).
template <class Part, class Merge>
auto sum_ranks(const Trace &trace, Part part_of, Merge merge)
{
    using T = decltype(part_of(RankId(), 0));
    const auto append = [&](RankTree<T> &tree, RankTree<T> more) {
        for (auto &subtree : more.subtrees)
            tree.add(std::move(subtree), merge);
    };
    const IdRange<RankId> own = own_ranks(trace);
    std::vector<RankTree<T>> jobs(std::min(own.size(), 32 * worker_count()));
    parallel_for(jobs.size(), [&](std::size_t job, std::size_t worker) {
        const RankId end = own.begin + (job + 1) * own.size() / jobs.size();
        for (RankId rank = own.begin + job * own.size() / jobs.size(); rank < end; ++rank)
            jobs[job].add({static_cast<std::uint32_t>(rank), 1, part_of(rank, worker)}, merge);
    });
    RankTree<T> tree;
    for (RankTree<T> &job : jobs)
        append(tree, std::move(job));
    tree = all_reduce(trace, std::move(tree), append);
    for (; tree.subtrees.size() > 1; tree.subtrees.pop_back())
        merge(tree.subtrees.end()[-2].sum, std::move(tree.subtrees.back().sum));
    return tree.subtrees.empty() ? T{} : std::move(tree.subtrees.front().sum);
}

template <class Part>
auto sum_ranks(const Trace &trace, Part part_of)
{
    return sum_ranks(trace, part_of, [](auto &sum, const auto &part) { sum += part; });
}

// Adds up what fill(thread, T &) finds in every thread of the trace.
template <class T, class Fill, class Merge>
T sum_threads(const Trace &trace, Fill fill, Merge merge)
{
    const auto part_of = [&](RankId rank, std::size_t) {
        T part{};
        for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
            fill(id, part);
        return part;
    };
    return sum_ranks(trace, part_of, merge);
}

template <class T, class Fill>
T sum_threads(const Trace &trace, Fill fill)
{
    return sum_threads<T>(trace, fill, [](T &sum, const T &part) { sum += part; });
}

template <class Key, class Value>
void add_each(std::map<Key, Value> &sums, const std::map<Key, Value> &more)
{
    for (const auto &[key, value] : more)
        sums[key] += value;
}

} // namespace tlog

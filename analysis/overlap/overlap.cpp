#include "analysis/overlap/overlap.h"

#include "analysis/model/spread.h"
#include "analysis/overlap/notes.h"

#include <algorithm>
#include <map>

namespace tlog
{

namespace
{

struct Tally {
    OverlapRow row;
    std::map<PlaceId, std::uint64_t> starts;
    Time worst_exchange = -1;
    Time worst_rank = -1;
};
using Tallies = std::map<std::pair<PlaceId, FunctionId>, Tally>; // see OverlapRow

void tally_thread(const Trace &trace, const Selection &selection, ThreadId thread,
                  const NetworkModel *network, Tallies &tallies)
{
    const Windows windows(trace, selection, thread);
    if (windows.intervals().empty())
        return;
    const Calls &calls = trace.threads[thread].calls;
    const auto add = [&](const Exchange &exchange) {
        if (!windows.contains(calls.enter[exchange.call]))
            return;
        const FunctionId collective = exchange.has_collective
                                          ? trace.places[exchange.start_place].function
                                          : FunctionId(none);
        Tally &tally = tallies[{calls.place[exchange.call], collective}];
        ++tally.starts[exchange.start_place];
        tally.row.sums.add(exchange);
        tally.row.run_outcomes |= exchange.has_window ? 1U << exchange.run_outcome : 0;
        if (exchange.exposed > tally.worst_exchange) {
            tally.worst_exchange = exchange.exposed;
            tally.row.example = {thread, exchange.call};
        }
    };
    for_each_exchange(trace, thread, add, network);
}

// Ties go to the lowest rank, so that the order of the workers does not show.
void merge(Tally &all, const Tally &one)
{
    all.row.sums += one.row.sums;
    for (const auto &[place, count] : one.starts)
        all.starts[place] += count;
    all.row.run_outcomes |= one.row.run_outcomes;
    if (std::pair(one.worst_exchange, all.row.example.thread) >
        std::pair(all.worst_exchange, one.row.example.thread)) {
        all.worst_exchange = one.worst_exchange;
        all.row.example = one.row.example;
    }
    if (std::pair(one.worst_rank, all.row.most_exposed) >
        std::pair(all.worst_rank, one.row.most_exposed)) {
        all.worst_rank = one.worst_rank;
        all.row.most_exposed = one.row.most_exposed;
    }
}

void merge_all(Tallies &all, const Tallies &more)
{
    for (const auto &[key, tally] : more)
        merge(all[key], tally);
}

std::optional<double> hidden_of(const Trace &trace, const RankOverlap &rank)
{
    if (!trace.has_calls || (rank.sums.without_reference > 0 && rank.sums.rated() == 0))
        return std::nullopt;
    return seconds(rank.sums.hidden) / trace.ranks[rank.rank].working_threads;
}

} // namespace

Overlap measure_overlap(const Trace &trace, const Selection &selection, const Progress &progress,
                        const NetworkModel *network)
{
    Overlap overlap;
    std::vector<Tallies> parts(worker_count());
    RankProgress done(trace, progress, "Measuring overlap");
    overlap.ranks =
        by_rank(trace, selected_ranks(trace, selection), [&](RankId id, std::size_t worker) {
            const Rank &rank = trace.ranks[id];
            Tallies tallies;
            for (std::uint32_t number = 0; number < rank.thread_count; ++number)
                tally_thread(trace, selection, rank.first_thread + number, network, tallies);
            RankOverlap result{id, {}, {}};
            for (auto &[key, tally] : tallies) {
                result.sums += tally.row.sums;
                tally.worst_rank = tally.row.sums.exposed;
                tally.row.most_exposed = id;
            }
            result.hidden_s = hidden_of(trace, result);
            merge_all(parts[worker], tallies);
            done.add_rank();
            return result;
        });
    for (const RankOverlap &rank : overlap.ranks)
        overlap.total += rank.sums;
    Tallies by_row;
    for (const Tallies &part : parts)
        merge_all(by_row, part);
    by_row = all_reduce(trace, std::move(by_row), merge_all);

    for (auto &[key, tally] : by_row) {
        tally.row.place = key.first;
        tally.row.collective = key.second;
        tally.row.start_place = std::ranges::max_element(tally.starts, {}, [](const auto &entry) {
                                    return entry.second;
                                })->first;
        overlap.rows.push_back(tally.row);
    }
    std::stable_sort(overlap.rows.begin(), overlap.rows.end(),
                     [](const auto &a, const auto &b) { return a.sums.inside > b.sums.inside; });
    add_notes(trace, overlap);
    return overlap;
}

} // namespace tlog

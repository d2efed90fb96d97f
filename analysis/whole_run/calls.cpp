// The calls, regions and messages of the whole run.
#include "analysis/whole_run/parts.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tlog::whole_run
{
namespace
{

void add_row(ProfileRow &sum, const TotalRow &row)
{
    sum.function = row.function;
    sum.calls += row.count;
    sum.failed_polls += row.failed_polls;
    sum.bytes += row.bytes;
    sum.time_s += seconds(row.time);
    sum.longest_s = std::max(sum.longest_s, seconds(row.longest));
}

void add_profile(const Trace &trace, Summary &summary)
{
    std::map<FunctionId, ProfileRow> functions;
    std::map<PlaceId, ProfileRow> places;
    for (const RankSummary &rank : summary.ranks)
        for (const ThreadTotals &thread : totals_of(trace, rank.rank))
            for (const TotalRow &row : thread.rows) {
                add_row(functions[row.function], row);
                if (row.place != none)
                    add_row(places[row.place], row);
            }
    for (const auto &[function, row] : functions)
        summary.functions.push_back(row);
    for (const auto &[place, row] : places)
        summary.places.emplace_back(row).place = place;
    std::ranges::stable_sort(summary.functions, std::greater(), &ProfileRow::time_s);
    std::ranges::stable_sort(summary.places, std::greater(), &ProfileRow::time_s);
}

void add_counts(const Trace &trace, RankSummary &rank)
{
    for (const ThreadTotals &thread : totals_of(trace, rank.rank)) {
        const auto &[sent, received, one_sided, read, written] = thread.bytes;
        rank.bytes_sent += sent;
        rank.bytes_received += received;
        rank.one_sided_bytes += one_sided;
        rank.bytes_read += read;
        rank.bytes_written += written;
        for (const TotalRow &row : thread.rows) {
            rank.calls += row.place != none ? row.count : 0;
            if (trace.functions[row.function].role == Role::one_sided)
                rank.one_sided_s += seconds(row.time) / trace.ranks[rank.rank].working_threads;
        }
    }
}

// Workers compute inside the regions of the thread that they work for, but have no record of
// those. So such a region has no efficiency.
void add_regions(const Trace &trace, Summary &summary)
{
    struct Sums {
        Balance balance;
        Time longest = 0;
        bool lacks_workers = false;
    };
    struct OfRank {
        Time computing = 0;
        bool has_workers = false;
    };
    std::map<FunctionId, Sums> regions;
    for (const RankSummary &rank : summary.ranks) {
        const std::span<const ThreadTotals> threads = totals_of(trace, rank.rank);
        std::map<FunctionId, OfRank> own;
        for (const ThreadTotals &thread : threads)
            for (const TotalRow &row : thread.rows) {
                if (row.place != none)
                    continue;
                own[row.function].computing += row.computing;
                own[row.function].has_workers |= thread.is_worker;
                regions[row.function].longest =
                    std::max(regions[row.function].longest, row.elapsed);
            }
        for (const auto &[function, sums] : own) {
            Sums &region = regions[function];
            region.balance.add(rank.rank,
                               seconds(sums.computing) / trace.ranks[rank.rank].working_threads);
            region.lacks_workers |=
                !sums.has_workers && std::ranges::any_of(threads, &ThreadTotals::is_worker);
        }
    }
    const std::size_t ranks = summary.ranks.size();
    for (const auto &[function, sums] : regions)
        if (sums.longest > 0 && !sums.lacks_workers)
            summary.regions.push_back({function,
                                       sums.balance.efficiency(ranks, seconds(sums.longest)),
                                       sums.balance.compute_s / static_cast<double>(ranks),
                                       sums.balance.most_compute_s, sums.balance.busiest});
    std::ranges::stable_sort(summary.regions, std::greater(), &RegionSummary::max_compute_s);
}

void add_traffic(Traffic &sum, const TotalTraffic &part)
{
    sum.messages += part.messages;
    sum.bytes += part.bytes;
}

void add_messages(const Trace &trace, const Summary &summary, Messages &messages)
{
    using Kind = TotalTraffic::Kind;
    std::map<std::pair<RankId, RankId>, Traffic> matrix, one_sided;
    std::map<int, Traffic> sizes;
    for (const RankSummary &rank : summary.ranks)
        for (const ThreadTotals &thread : totals_of(trace, rank.rank))
            for (const TotalTraffic &part : thread.traffic)
                add_traffic(part.kind == Kind::of_one_size ? sizes[part.key]
                            : part.kind == Kind::messages  ? matrix[{rank.rank, part.key}]
                            : part.kind == Kind::puts      ? one_sided[{rank.rank, part.key}]
                                                           : one_sided[{part.key, rank.rank}],
                            part);
    if (!trace.totals->lacks_pairs) {
        for (const auto &[pair, traffic] : matrix)
            messages.matrix.push_back({pair.first, pair.second, traffic});
        for (const auto &[pair, traffic] : one_sided)
            messages.one_sided.push_back({pair.first, pair.second, traffic});
    }
    if (sizes.empty())
        return;
    for (int bits = sizes.begin()->first; bits <= sizes.rbegin()->first; ++bits) {
        const std::uint64_t least = bits == 0 ? 0 : 1ULL << (bits - 1);
        messages.sizes.push_back({least, bits == 0 ? 0 : 2 * least - 1, sizes[bits]});
        messages.total.messages += sizes[bits].messages;
        messages.total.bytes += sizes[bits].bytes;
    }
}

} // namespace

void add_calls(const Trace &trace, Assessment &figures)
{
    add_profile(trace, figures.summary);
    add_regions(trace, figures.summary);
    for (RankSummary &rank : figures.summary.ranks)
        add_counts(trace, rank);
    for (ThreadRow &thread : figures.threads.threads)
        for (const TotalRow &row : trace.totals->threads[thread.thread].rows) {
            thread.calls += row.place != none ? row.count : 0;
            thread.bytes += row.bytes;
        }
    add_messages(trace, figures.summary, figures.messages);
}

} // namespace tlog::whole_run

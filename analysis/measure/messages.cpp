#include "analysis/measure/messages.h"

#include "analysis/base/flat_map.h"
#include "analysis/match/clocks.h"
#include "analysis/model/delivery.h"
#include "analysis/model/prefetch.h"
#include "analysis/model/search.h"
#include "analysis/model/shards.h"

#include <bit>

namespace tlog
{
namespace
{

constexpr std::size_t size_classes = 65;

// Until finish(), latencies are whole nanoseconds, whose sums do not depend on their order.
void merge(Traffic &sum, const Traffic &part)
{
    sum.messages += part.messages;
    sum.bytes += part.bytes;
    sum.timed += part.timed;
    sum.latency_sum_s += part.latency_sum_s;
    sum.latency_max_s = std::max(sum.latency_max_s, part.latency_max_s);
}

Traffic finish(Traffic traffic)
{
    traffic.latency_sum_s /= 1e9;
    traffic.latency_max_s /= 1e9;
    return traffic;
}

Traffic traffic_of(const Trace &trace, const Operation &send, Time sent)
{
    Traffic traffic{1, send.bytes};
    if (send.match == none)
        return traffic;
    const Rank &receiver = trace.ranks[send.peer];
    const Operation &receive = receiver.operations[send.match];
    if (!has_known_start(receive) || !has_known_end(receive))
        return traffic;
    const Time ready = std::max(sent, arrival_of(trace, receiver, receive));
    const CallRef end = end_of(receiver, receive);
    const Thread &thread = trace.threads[end.thread];
    const Time leave = thread.calls.leave[end.call];
    const bool was_there =
        thread.calls.enter[end.call] <= ready ||
        (end.call > 0 && (thread.calls.flags[end.call - 1] & call_failed_poll) != 0 &&
         start_of_polling(thread, end.call) <= ready);
    if (was_there && leave >= ready) {
        traffic.timed = 1;
        traffic.latency_sum_s = traffic.latency_max_s = static_cast<double>(leave - ready);
    }
    return traffic;
}

using Cells = FlatMap<std::uint64_t, Traffic>; // by sender and receiver

void append(const Cells &cells, Column<MatrixCell> &list)
{
    cells.for_each([&](std::uint64_t key, const Traffic &traffic) {
        list.push_back({static_cast<RankId>(key >> 32), static_cast<RankId>(key), traffic});
    });
}

// Each process sorts the rows of its own ranks.
Column<MatrixCell> matrix_of(const Trace &trace, Records<MatrixCell> &records)
{
    deliver(trace, records, [&](const MatrixCell &cell) { return owner_of(trace, cell.from); });
    Column<MatrixCell> cells = records.joined();
    sort_and_merge(
        cells, [](const MatrixCell &cell) { return pair_key(cell.from, cell.to); },
        [](MatrixCell &sum, const MatrixCell &part) { merge(sum.traffic, part.traffic); });
    for (MatrixCell &cell : cells)
        cell.traffic = finish(cell.traffic);
    return concatenate(trace, std::move(cells));
}

struct Share {
    std::array<Traffic, size_classes> sizes{};
    std::vector<Traffic> bins;

    void operator+=(const Share &other)
    {
        for (std::size_t width = 0; width < size_classes; ++width)
            merge(sizes[width], other.sizes[width]);
        for (std::size_t bin = 0; bin < bins.size(); ++bin)
            merge(bins[bin], other.bins[bin]);
    }
};

void add_rank(const Trace &trace, const Selection &selection, const std::vector<Interval> &bins,
              RankId id, Share &share, Cells &row, Cells &one_sided)
{
    const Rank &rank = trace.ranks[id];
    for (ThreadId number = rank.first_thread; number < rank.first_thread + rank.thread_count;
         ++number) {
        const Thread &thread = trace.threads[number];
        const Windows windows(trace, selection, number);
        std::size_t bin = 0;
        for (OperationId index = thread.first_operation; index < thread.end_operation; ++index) {
            const Operation &operation = rank.operations[index];
            prefetch_partner_ahead(trace, rank, operation);
            if (operation.kind == OperationKind::receive ||
                operation.kind == OperationKind::collective || operation.peer == no_rank ||
                operation.has(operation_cancelled | operation_start_unknown))
                continue;
            const Time sent = thread.calls.enter[operation.start];
            if (!windows.contains(sent))
                continue;
            if (operation.kind != OperationKind::send) {
                const bool fetches = operation.kind == OperationKind::get;
                merge(one_sided.at(fetches ? pair_key(operation.peer, id)
                                           : pair_key(id, operation.peer)),
                      {1, operation.bytes});
                continue;
            }
            const Traffic traffic = traffic_of(trace, operation, sent);
            merge(row.at(pair_key(id, operation.peer)), traffic);
            merge(share.sizes[std::bit_width(operation.bytes)], traffic);
            while (bin + 1 < bins.size() && bins[bin].end <= sent)
                ++bin;
            if (!bins.empty())
                merge(share.bins[bin], traffic);
        }
    }
}

std::vector<SizeBin> size_bins(const std::array<Traffic, size_classes> &sizes)
{
    std::vector<SizeBin> bins;
    for (std::size_t width = 0; width < size_classes; ++width) {
        const std::uint64_t least = width == 0 ? 0 : std::uint64_t{1} << (width - 1);
        if (!bins.empty() || sizes[width].messages > 0)
            bins.push_back({least, width == 0 ? 0 : 2 * least - 1, finish(sizes[width])});
    }
    while (!bins.empty() && bins.back().traffic.messages == 0)
        bins.pop_back();
    return bins;
}

} // namespace

std::optional<double> Traffic::mean_latency_s() const
{
    return timed > 0 ? std::optional(latency_sum_s / static_cast<double>(timed)) : std::nullopt;
}

double TrafficBin::messages_per_s() const
{
    return static_cast<double>(traffic.messages) / seconds(range.length());
}

double TrafficBin::bytes_per_s() const
{
    return static_cast<double>(traffic.bytes) / seconds(range.length());
}

Messages measure_messages(const Trace &trace, const Selection &selection, std::size_t time_bins)
{
    const std::vector<Interval> bins = split_evenly(active_range(trace, selection), time_bins);
    Share all{{}, std::vector<Traffic>(bins.size())};
    std::vector<Share> shares(worker_count(), all);
    Records<MatrixCell> cells, one_sided_cells;
    for_own_ranks(trace, [&](RankId rank, std::size_t worker) {
        if (!selection.has_rank(rank))
            return;
        Cells row, one_sided;
        add_rank(trace, selection, bins, rank, shares[worker], row, one_sided);
        append(row, cells.of(worker));
        append(one_sided, one_sided_cells.of(worker));
    });
    for (const Share &share : shares)
        all += share;
    all = all_sum(trace, std::move(all));

    Messages messages;
    for (const Traffic &traffic : all.sizes)
        merge(messages.total, traffic);
    messages.total = finish(messages.total);
    messages.matrix = matrix_of(trace, cells);
    messages.one_sided = matrix_of(trace, one_sided_cells);
    messages.sizes = size_bins(all.sizes);
    for (std::size_t bin = 0; bin < bins.size(); ++bin)
        messages.over_time.push_back({bins[bin], finish(all.bins[bin])});
    return messages;
}

} // namespace tlog

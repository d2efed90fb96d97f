#include "analysis/measure/threads.h"

#include "analysis/measure/thread_sweep.h"
#include "analysis/model/lookup.h"
#include "analysis/model/spread.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tlog
{
namespace
{

// One rank's part of a parallel region.
struct RegionPart {
    ThreadUse use;
    std::uint64_t count = 0;
    std::uint64_t visits = 0;
    std::uint32_t threads = 0;
    double imbalance_cost_s = 0;
    double worst_s = -1;
    ThreadInstance worst;
    Peaks peaks;
};

struct RankPart {
    RankThreads whole;
    std::vector<ThreadRow> threads;
    std::map<FunctionId, RegionPart> regions;
    ThreadInstance longest_serial;
    ThreadInstance longest_in_mpi;
};

void add(ThreadUse &sum, const ThreadUse &part, double weight = 1)
{
    for (const auto field :
         {&ThreadUse::time_s, &ThreadUse::compute_s, &ThreadUse::transfer_s, &ThreadUse::hidden_s,
          &ThreadUse::imbalance_s, &ThreadUse::serial_s, &ThreadUse::idle_in_mpi_s,
          &ThreadUse::all_idle_s, &ThreadUse::absent_s, &ThreadUse::estimate_s})
        sum.*field += weight * part.*field;
}

ThreadUse use_of(const ThreadTimes &times, std::uint32_t threads)
{
    const double mean_s = 1e-9 / threads;
    ThreadUse use = {.time_s = seconds(times.elapsed),
                     .compute_s = times.computing * mean_s,
                     .transfer_s = times.transfer * 1e-9,
                     .hidden_s = times.hidden * mean_s,
                     .imbalance_s = times.imbalance * mean_s,
                     .serial_s = times.serial * mean_s,
                     .idle_in_mpi_s = times.idle_in_mpi * mean_s,
                     .all_idle_s = times.all_idle * mean_s,
                     .absent_s = times.absent * mean_s};
    // The transfers still follow one another.
    use.estimate_s = std::max(use.compute_s + use.transfer_s / threads, use.transfer_s);
    return use;
}

void count_calls(const Trace &trace, const Windows &windows, ThreadRow &row)
{
    const Thread &thread = trace.threads[row.thread];
    const Rank &rank = trace.ranks[thread.rank];
    for (const Interval window : windows.intervals()) {
        const CallId first = thread.calls.last_entered_by(window.begin - 1) + 1;
        const CallId end = thread.calls.last_entered_by(window.end - 1) + 1;
        for (CallId call = first; call < end; ++call)
            if (function_of(trace, thread.calls.place[call]).role != Role::unrecorded)
                ++row.calls;
        for (auto polls = std::ranges::lower_bound(thread.polls, first, {}, &Polls::call);
             polls != thread.polls.end() && polls->call < end; ++polls)
            row.calls += polls->count - 1;
        for (OperationId id = started_by(trace, {row.thread, first}).begin;
             id < thread.end_operation && rank.operations[id].start < end; ++id) {
            const Operation &operation = rank.operations[id];
            if (operation.kind < OperationKind::read &&
                !operation.has(operation_cancelled | operation_start_unknown)) {
                ++row.messages;
                row.bytes += operation.bytes;
            }
        }
    }
}

ThreadRow row_of(const Trace &trace, ThreadId id, const Windows &windows)
{
    ThreadRow row;
    row.thread = id;
    Segments segments(trace, id, {});
    for (const Interval window : windows.intervals()) {
        for (segments.seek(window); segments.next();) {
            row.time[segments->state] +=
                seconds(segments->end - segments->begin - segments->inside);
            row.time[State::transfer] += seconds(segments->inside);
        }
    }
    count_calls(trace, windows, row);
    return row;
}

// Sorted and disjoint.
Column<Interval> united(Column<Interval> intervals)
{
    std::ranges::sort(intervals, {}, &Interval::begin);
    Column<Interval> union_of_all;
    for (const Interval interval : intervals) {
        if (!union_of_all.empty() && interval.begin <= union_of_all.back().end)
            union_of_all.back().end = std::max(union_of_all.back().end, interval.end);
        else
            union_of_all.push_back(interval);
    }
    return union_of_all;
}

RankPart measure_rank(const Trace &trace, const Selection &selection, RankId rank_id)
{
    const Rank &rank = trace.ranks[rank_id];
    RankPart part;
    Column<Interval> selected;
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id) {
        if (!trace.threads[id].working)
            continue;
        const Windows windows(trace, selection, id);
        part.threads.push_back(row_of(trace, id, windows));
        selected.insert(selected.end(), windows.intervals().begin(), windows.intervals().end());
    }

    ThreadSweep sweep(trace, rank_id);
    for (const Interval window : united(std::move(selected))) {
        sweep.run(window, [&](const TeamVisit &visit) {
            RegionPart &region = part.regions[visit.region->function];
            const double cost_s = visit.times.imbalance * 1e-9 / rank.working_threads;
            add(region.use, use_of(visit.times, visit.threads));
            region.count += visit.region->begin >= window.begin && !visit.region->resumed ? 1 : 0;
            ++region.visits;
            region.threads = std::max(region.threads, visit.threads);
            region.imbalance_cost_s += cost_s;
            region.peaks.add(cost_s, {visit.region->begin, visit.region->end});
            if (cost_s > region.worst_s) {
                region.worst_s = cost_s;
                region.worst = {visit.forker, {visit.region->begin, visit.region->end}};
            }
        });
    }
    part.whole.use = use_of(sweep.total(), rank.working_threads);
    part.longest_serial = sweep.longest_serial();
    part.longest_in_mpi = sweep.longest_in_mpi();
    return part;
}

void keep_longer(ThreadInstance &longest, const ThreadInstance &other)
{
    if (other.interval.length() > longest.interval.length())
        longest = other;
}

// In rank order, so that no sum depends on which worker was faster.
void merge(const std::vector<RankPart> &parts, Threads &threads)
{
    struct Sum {
        ParallelRow row;
        double most_s = 0;
        double worst_s = -1;
    };
    std::map<FunctionId, Sum> sums;
    for (const RankPart &part : parts) {
        threads.ranks.push_back(part.whole);
        threads.threads.insert(threads.threads.end(), part.threads.begin(), part.threads.end());
        keep_longer(threads.longest_serial, part.longest_serial);
        keep_longer(threads.longest_in_mpi, part.longest_in_mpi);
        for (const auto &[function, region] : part.regions) {
            auto &[row, most_s, worst_s] = sums[function];
            row.function = function;
            row.count += region.count;
            row.visits += region.visits;
            ++row.ranks;
            row.threads = std::max(row.threads, region.threads);
            add(row.use, region.use);
            row.imbalance_cost_s += region.imbalance_cost_s;
            row.peaks += region.peaks;
            if (region.imbalance_cost_s > most_s) {
                most_s = region.imbalance_cost_s;
                row.most_uneven = part.whole.rank;
            }
            if (region.worst_s > worst_s) {
                worst_s = region.worst_s;
                row.worst = region.worst;
            }
        }
    }
    for (auto &[function, sum] : sums) {
        add(sum.row.use, std::exchange(sum.row.use, {}), 1.0 / sum.row.ranks);
        threads.regions.push_back(sum.row);
    }
    std::ranges::stable_sort(threads.regions, std::greater(),
                             [](const ParallelRow &row) { return row.use.time_s * row.ranks; });
}

} // namespace

std::optional<double> ThreadRow::messages_per_s() const
{
    const double busy_s = time[State::computing] + time.mpi();
    return busy_s > 0 ? std::optional(static_cast<double>(messages) / busy_s) : std::nullopt;
}

std::optional<double> ThreadRow::mpi_per_message_s() const
{
    return messages > 0 ? std::optional(time.mpi() / static_cast<double>(messages)) : std::nullopt;
}

Threads measure_threads(const Trace &trace, const Selection &selection, const Progress &progress)
{
    Threads threads;
    RankProgress done(trace, progress, "Summing");
    const auto parts =
        by_rank(trace, selected_ranks(trace, selection), [&](RankId id, std::size_t) {
            const Rank &rank = trace.ranks[id];
            RankPart part;
            if (trace.has_calls && rank.working_threads > 1)
                part = measure_rank(trace, selection, id);
            part.whole.rank = id;
            if (trace.has_calls && !rank.lacks_threads)
                part.whole.hidden_s = part.whole.use.hidden_s;
            done.add_rank();
            return part;
        });
    merge(parts, threads);
    return threads;
}

} // namespace tlog

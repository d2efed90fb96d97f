#include "analysis/measure/tally.h"

#include "analysis/model/lookup.h"
#include "analysis/model/segments.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace tlog
{
namespace
{

constexpr std::size_t at(State state)
{
    return static_cast<std::size_t>(state);
}

bool is_profiled(State state)
{
    return state != State::paused && state != State::tracer;
}

Time profiled_time(const Thread &thread, const Windows &windows, Interval instance)
{
    Time time = windows.overlap(instance);
    for (auto interlude =
             std::ranges::upper_bound(thread.interludes, instance.begin, {}, &Interlude::end);
         interlude != thread.interludes.end() && interlude->begin < instance.end; ++interlude)
        if (!is_profiled(interlude->state))
            time -= windows.overlap({std::max(interlude->begin, instance.begin),
                                     std::min(interlude->end, instance.end)});
    return time;
}

void add_balance(Balance &balance, RankId rank, const StateTimes &times, Time threads)
{
    Time elapsed = -times[at(State::paused)] - times[at(State::outside)];
    for (const Time time : times)
        elapsed += time;
    balance.add(rank, times[at(State::computing)] / threads, elapsed / threads,
                times[at(State::paused)] / threads);
}

void add_bytes(const Rank &rank, const Operation &operation, RankSummary &summary)
{
    switch (operation.kind) {
    case OperationKind::send:
        summary.bytes_sent += operation.bytes;
        break;
    case OperationKind::receive:
        summary.bytes_received += operation.bytes;
        break;
    case OperationKind::collective:
        summary.bytes_sent += rank.collective_details[operation.tag].sent;
        summary.bytes_received += rank.collective_details[operation.tag].received;
        break;
    case OperationKind::read:
        summary.bytes_read += operation.bytes;
        break;
    case OperationKind::write:
        summary.bytes_written += operation.bytes;
        break;
    default:
        summary.one_sided_bytes += operation.bytes;
    }
}

// What the first thread of a worker's rank marks outside teams; the worker's computing is in it.
Column<Region> regions_around(const Trace &trace, const Thread &worker)
{
    Column<Region> around;
    if (!worker.worker || worker.number == 0)
        return around;
    std::vector<bool> is_own(trace.functions.size());
    for (const Region &region : worker.regions)
        is_own[region.function] = true;
    Time team_end = distant_past;
    for (const Region &region : trace.threads[trace.ranks[worker.rank].first_thread].regions) {
        if (region.forked)
            team_end = std::max(team_end, region.end);
        else if (region.begin >= team_end && !is_own[region.function])
            around.push_back(region);
    }
    return around;
}

} // namespace

void Balance::add(RankId rank, Time rank_compute, Time rank_time, Time rank_paused)
{
    merge({static_cast<double>(rank_compute), rank_compute, rank, rank_time, rank_paused});
}

void Balance::merge(const Balance &other)
{
    compute += other.compute;
    if (other.most_compute > most_compute ||
        (other.most_compute == most_compute && other.busiest < busiest && most_compute > 0)) {
        most_compute = other.most_compute;
        busiest = other.busiest;
    }
    longest = std::max(longest, other.longest);
    least_paused = std::min(least_paused, other.least_paused);
}

void RowTally::offer_longest(Interval instance, Time counted, ThreadId thread)
{
    if (counted > longest_time || (counted == longest_time && thread < longest_thread)) {
        longest = instance;
        longest_thread = thread;
        longest_time = counted;
    }
}

void RowTally::merge(const RowTally &other)
{
    calls += other.calls;
    failed_polls += other.failed_polls;
    bytes += other.bytes;
    time += other.time;
    wait += other.wait;
    polling += other.polling;
    offer_longest(other.longest, other.longest_time, other.longest_thread);
}

// Opens and closes a thread's regions as its segments pass.
class SummaryTally::RegionSweep
{
public:
    // Regions that are not the thread's own get only its computing.
    RegionSweep(SummaryTally &tally, const Column<Region> &regions, bool is_own)
        : tally_(tally), regions_(regions), is_own_(is_own)
    {
    }

    void add(const Segment &segment)
    {
        Time now = segment.begin;
        for (Time edge = next_edge(); edge < segment.end; edge = next_edge()) {
            if (edge > now)
                run(segment, edge - std::exchange(now, edge));
            cross_edge();
        }
        run(segment, segment.end - now);
    }

    void finish()
    {
        next_ = regions_.size();
        while (!open_.empty())
            cross_edge();
        for (const FunctionId function : tally_.touched_regions_) {
            RegionState &state = tally_.region_states_[function];
            state.longest_elapsed =
                std::max(state.longest_elapsed, std::exchange(state.elapsed, 0));
        }
    }

private:
    Time next_begin() const { return next_ < regions_.size() ? regions_[next_].begin : forever; }
    Time next_edge() const
    {
        return std::min(next_begin(), open_.empty() ? forever : open_.top().first);
    }

    void run(const Segment &segment, Time length)
    {
        const State state = segment.state;
        if (state == State::computing && segment.inside > 0)
            meter_.compute -= static_cast<Time>(static_cast<__int128>(segment.inside) * length /
                                                (segment.end - segment.begin));
        meter_.time += is_own_ && is_profiled(state) ? length : 0;
        meter_.wait += is_own_ && state == State::waiting ? length : 0;
        meter_.compute += state == State::computing ? length : 0;
        meter_.elapsed += state != State::paused && state != State::outside ? length : 0;
    }

    void cross_edge()
    {
        if (open_.empty() || next_begin() < open_.top().first) {
            const Region &region = regions_[next_++];
            open_.emplace(region.end, region.function);
            RegionState &state = tally_.region_states_[region.function];
            if (state.open++ == 0)
                state.at_open = meter_;
            if (!std::exchange(state.is_touched, true))
                tally_.touched_regions_.push_back(region.function);
            return;
        }
        const FunctionId function = open_.top().second;
        open_.pop();
        RegionState &state = tally_.region_states_[function];
        if (--state.open > 0)
            return;
        tally_.regions[function].time += static_cast<double>(meter_.time - state.at_open.time);
        tally_.regions[function].wait += static_cast<double>(meter_.wait - state.at_open.wait);
        state.compute += meter_.compute - state.at_open.compute;
        state.elapsed += meter_.elapsed - state.at_open.elapsed;
    }

    using End = std::pair<Time, FunctionId>;
    SummaryTally &tally_;
    const Column<Region> &regions_;
    bool is_own_;
    std::size_t next_ = 0;
    std::priority_queue<End, std::vector<End>, std::greater<>> open_;
    Meter meter_;
};

SummaryTally::SummaryTally(const Trace &trace, const Selection &selection,
                           const std::vector<Interval> &bin_ranges)
    : trace_(trace), selection_(selection), bin_ranges_(bin_ranges), bins_(bin_ranges.size()),
      region_states_(trace.functions.size())
{
    places.resize(trace.places.size());
    regions.resize(trace.functions.size());
    region_balance.resize(trace.functions.size());
    bin_balance.resize(bin_ranges.size());
    bin_times.resize(bin_ranges.size());
}

RankSummary SummaryTally::add_rank(RankId rank)
{
    RankSummary summary;
    summary.rank = rank;
    const Rank &owner = trace_.ranks[rank];
    for (ThreadId id = owner.first_thread; id < owner.first_thread + owner.thread_count; ++id) {
        const Windows windows(trace_, selection_, id);
        add_times(id, windows, summary);
        add_counts(id, windows, summary);
    }
    summary.finished_early_s = seconds(finished_early(trace_, selection_, rank).length());
    summary.core_use = core_use_of(trace_, selection_, rank);
    finish_rank(summary);
    return summary;
}

[[gnu::flatten]] void SummaryTally::add_times(ThreadId id, const Windows &windows,
                                              RankSummary &summary)
{
    const Thread &thread = trace_.threads[id];
    const Column<Region> around = regions_around(trace_, thread);
    RegionSweep sweep(*this, thread.regions, true);
    RegionSweep outer_sweep(*this, around, false);
    Segments segments(trace_, id, {});
    std::size_t bin = 0;
    Time one_sided = 0;
    for (const Interval window : windows.intervals()) {
        segments.seek(window);
        segments.for_each([&](Segment segment) {
            const Time length = segment.end - segment.begin;
            if (!thread.working && segment.state == State::computing)
                segment.state = State::idle;
            if (!thread.regions.empty())
                sweep.add(segment);
            if (!around.empty())
                outer_sweep.add(segment);
            if (!thread.working)
                return;
            times_[at(segment.state)] += length - segment.inside;
            times_[at(State::transfer)] += segment.inside;
            add_to_bins({segment.begin, segment.end}, segment.state, segment.inside, bin);

            // A wait that spans several polls has gaps between them, which go to the next call.
            const bool waits = segment.state == State::waiting;
            if ((segment.call == none && !waits) || !is_profiled(segment.state))
                return;
            const PlaceId place = thread.calls.place[segment.next];
            RowTally &row = places[place];
            const auto in_call =
                static_cast<double>(segment.state == State::computing ? segment.inside : length);
            row.time += in_call;
            if (waits) {
                row.wait += static_cast<double>(length);
                waits_[static_cast<std::size_t>(thread.waits[segment.wait].kind)] += length;
            }
            if ((thread.calls.flags[segment.next] & (call_failed_poll | call_then_sleeps)) ==
                call_failed_poll)
                row.polling += in_call;
            if (function_of(trace_, place).role == Role::one_sided)
                one_sided += length;
        });
    }
    sweep.finish();
    if (!around.empty())
        outer_sweep.finish();
    summary.one_sided_s += seconds(one_sided) / trace_.ranks[thread.rank].working_threads;
}

void SummaryTally::add_to_bins(Interval part, State state, Time inside, std::size_t &bin)
{
    if (inside == 0 && bin < bins_.size() && part.begin >= bin_ranges_[bin].begin &&
        part.end <= bin_ranges_[bin].end) [[likely]] {
        bins_[bin][at(state)] += part.length();
        return;
    }
    for (; bin < bins_.size(); ++bin) {
        const Interval range = bin_ranges_[bin];
        const Time length = std::min(part.end, range.end) - std::max(part.begin, range.begin);
        if (length > 0) {
            const Time share =
                inside == 0
                    ? 0
                    : static_cast<Time>(static_cast<__int128>(inside) * length / part.length());
            bins_[bin][at(state)] += length - share;
            bins_[bin][at(State::transfer)] += share;
        }
        if (part.end <= range.end)
            return;
    }
}

void SummaryTally::add_counts(ThreadId id, const Windows &windows, RankSummary &summary)
{
    const Thread &thread = trace_.threads[id];
    const Calls &calls = thread.calls;
    const Rank &rank = trace_.ranks[thread.rank];
    const auto offer_longest = [&](RowTally &row, Interval instance, Time most) {
        if (most > row.longest_time || (most == row.longest_time && id < row.longest_thread))
            row.offer_longest(instance, std::min(most, profiled_time(thread, windows, instance)),
                              id);
    };
    for (const Interval window : windows.intervals()) {
        const CallId first = calls.last_entered_by(window.begin - 1) + 1;
        const CallId end = calls.last_entered_by(window.end - 1) + 1;
        for (CallId call = first; call < end; ++call) {
            RowTally &row = places[calls.place[call]];
            ++row.calls;
            const Interval instance{calls.enter[call], calls.leave[call]};
            // Folded polls have no lengths of their own, so their mean stands for them.
            const Polls *polls =
                (calls.flags[call] & call_failed_poll) != 0 ? polls_of(thread, call) : nullptr;
            // The time of MPI_Init and MPI_Finalize includes the tracer's.
            if (thread.working && (calls.flags[call] & call_outside) != 0)
                row.offer_longest(instance, windows.overlap(instance), id);
            else if (thread.working)
                offer_longest(row, instance,
                              polls ? polls->inside / static_cast<Time>(polls->count)
                                    : instance.length());
            summary.calls +=
                function_of(trace_, calls.place[call]).role != Role::unrecorded ? 1 : 0;
        }
        for (auto polls = std::ranges::lower_bound(thread.polls, first, {}, &Polls::call);
             polls != thread.polls.end() && polls->call < end; ++polls) {
            RowTally &row = places[calls.place[polls->call]];
            row.calls += polls->count - 1;
            row.failed_polls += polls->count;
            summary.calls += polls->count - 1;
        }
        for (OperationId index = started_by(trace_, {id, first}).begin;
             index < thread.end_operation && rank.operations[index].start < end; ++index) {
            const Operation &operation = rank.operations[index];
            if (operation.has(operation_cancelled | operation_start_unknown))
                continue;
            places[calls.place[operation.start]].bytes += operation.bytes;
            add_bytes(rank, operation, summary);
        }
    }
    for (const Region &region : thread.regions) {
        if (windows.contains(region.begin)) {
            regions[region.function].calls += region.resumed ? 0 : 1;
            offer_longest(regions[region.function], {region.begin, region.end},
                          region.end - region.begin);
        }
    }
}

void SummaryTally::finish_rank(RankSummary &summary)
{
    const Rank &rank = trace_.ranks[summary.rank];
    const Time threads = rank.working_threads;
    for (std::size_t state = 0; state < state_count; ++state)
        summary.time.by_state[state] = seconds(times_[state]) / rank.working_threads;
    for (std::size_t kind = 0; kind < wait_kind_count; ++kind)
        summary.wait_by_kind[kind] = seconds(waits_[kind]) / rank.working_threads;

    // A rank whose events are lost must not pass for one that did no work.
    if (rank.active.length() > 0) {
        ++active_ranks;
        add_balance(balance, summary.rank, times_, threads);
        for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
            add_balance(bin_balance[bin], summary.rank, bins_[bin], threads);
            for (std::size_t state = 0; state < state_count; ++state) {
                const Time mean = bins_[bin][state] / threads;
                bin_times[bin][state] += static_cast<double>(mean);
            }
        }
    }
    for (const FunctionId function : touched_regions_) {
        const RegionState state = std::exchange(region_states_[function], {});
        region_balance[function].add(summary.rank, state.compute / threads, state.longest_elapsed,
                                     0);
    }
    touched_regions_.clear();
    times_ = {};
    waits_ = {};
    std::ranges::fill(bins_, StateTimes{});
}

void SummarySums::merge(const SummarySums &other)
{
    const auto merge_each = [](auto &own, const auto &others) {
        for (std::size_t index = 0; index < own.size(); ++index)
            own[index].merge(others[index]);
    };
    merge_each(places, other.places);
    merge_each(regions, other.regions);
    merge_each(region_balance, other.region_balance);
    merge_each(bin_balance, other.bin_balance);
    balance.merge(other.balance);
    for (std::size_t bin = 0; bin < bin_times.size(); ++bin)
        for (std::size_t state = 0; state < state_count; ++state)
            bin_times[bin][state] += other.bin_times[bin][state];
    active_ranks += other.active_ranks;
}

} // namespace tlog

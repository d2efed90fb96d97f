// A core reading only says how much time was spent off the CPU since the one before. The call or
// the computing that lost it has become that much longer, so the loss is assigned to the long ones.
#include "analysis/measure/outages.h"

#include "analysis/model/outages.h"
#include "analysis/model/segments.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <utility>

namespace tlog
{
namespace
{

// A running job's latest samples may not have been written yet.
constexpr Time least_unread = 200'000'000;

// A whole call, or a time in one state between calls.
struct Piece {
    Interval span;
    CallId call;
    State state; // `transfer` for any time in a call
    Time preempted = 0;
    Time blocked = 0;

    Time room() const { return span.length() - preempted - blocked; }
};

void cut_into_pieces(Segments &segments, Interval period, Column<Piece> &pieces)
{
    pieces.clear();
    for (segments.seek(period); segments.next();) {
        const bool in_mpi = segments->state >= State::waiting && segments->state <= State::polling;
        const State state = in_mpi ? State::transfer : segments->state;
        if (!pieces.empty() && pieces.back().call == segments->call && pieces.back().state == state)
            pieces.back().span.end = segments->end;
        else
            pieces.push_back({{segments->begin, segments->end}, segments->call, state});
    }
}

// The pieces that could hold all of the loss share it by their length. If there is none, it came
// in several parts, and those with at least half the room of the longest take what they can.
// Returns what did not fit.
Time spread(Time loss, Time Piece::*kind, bool in_calls, Column<Piece> &pieces)
{
    const auto room_of = [&](const Piece &piece) {
        return (piece.call != none) == in_calls ? piece.room() : 0;
    };
    while (loss > 0) {
        Time most_room = 0, all_room = 0;
        for (const Piece &piece : pieces)
            most_room = std::max(most_room, room_of(piece));
        if (most_room == 0)
            break;
        const Time least_room = most_room >= loss ? loss : (most_room + 1) / 2;
        for (const Piece &piece : pieces)
            all_room += room_of(piece) >= least_room ? piece.room() : 0;
        Time left = std::min(loss, all_room);
        loss -= left;
        for (Piece &piece : pieces) {
            const Time room = room_of(piece);
            if (room < least_room)
                continue;
            const auto share = static_cast<Time>(static_cast<__int128>(left) * room / all_room);
            piece.*kind += share;
            left -= share;
            all_room -= room;
        }
    }
    return loss;
}

void spread(const CoreReading &reading, Column<Piece> &pieces)
{
    struct Loss {
        Time length;
        Time Piece::*kind;
        bool in_calls;
    };
    std::array<Loss, 4> losses = {
        {{reading.preempted - reading.preempted_in_mpi, &Piece::preempted, false},
         {reading.blocked - reading.blocked_in_mpi, &Piece::blocked, false},
         {reading.preempted_in_mpi, &Piece::preempted, true},
         {reading.blocked_in_mpi, &Piece::blocked, true}}};
    // The largest is the easiest to place.
    std::ranges::sort(losses, std::greater(), &Loss::length);
    for (Loss &loss : losses)
        loss.length = spread(loss.length, loss.kind, loss.in_calls, pieces);
    for (const Loss &loss : losses)
        spread(loss.length, loss.kind, !loss.in_calls, pieces);
}

Column<Outage> outages_of(const Trace &trace, ThreadId id)
{
    const Thread &thread = trace.threads[id];
    Column<Outage> outages;
    Column<Piece> pieces;
    Segments segments(trace, id, {});
    Time previous = thread.span.begin;
    for (const CoreReading &reading : thread.core_readings) {
        const Interval period{previous, reading.time};
        previous = std::max(previous, reading.time);
        if (period.length() <= 0 || (reading.preempted <= 0 && reading.blocked <= 0))
            continue;
        cut_into_pieces(segments, period, pieces);
        spread(reading, pieces);
        for (const Piece &piece : pieces) {
            const auto [begin, end] = piece.span;
            if (piece.state == State::computing && piece.preempted + piece.blocked > 0)
                outages.push_back({begin, end, piece.preempted, piece.blocked, false});
            // Losing the core matters to a call only where it delays its end.
            else if (piece.state == State::transfer && piece.preempted > 0)
                outages.push_back({end - piece.preempted, end, piece.preempted, 0, true});
        }
    }
    if (const Interval blocked = blocked_at_end(trace, thread); blocked.length() > 0)
        outages.push_back({blocked.begin, blocked.end, 0, blocked.length(), false});
    return outages;
}

// A thread that idles for its team is held up by the member that lost most since it last idled.
void add_outages_of_team(Trace &trace, const Rank &rank, Thread &leader)
{
    std::vector<const Thread *> workers;
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id)
        if (trace.threads[id].worker && !trace.threads[id].outages.empty())
            workers.push_back(&trace.threads[id]);
    if (workers.empty())
        return;
    Column<Outage> added;
    std::vector<std::size_t> hints(workers.size());
    Time since = leader.span.begin;
    for (const Interlude &idle : leader.interludes) {
        if (idle.state != State::idle)
            continue;
        const Interval period{std::exchange(since, idle.end), idle.end};
        Time most = 0;
        for (std::size_t index = 0; index < workers.size(); ++index)
            most = std::max(most, lost_in(*workers[index], period, hints[index]).preempted);
        const Time delay =
            most == 0 ? 0
                      : std::min(idle.end - idle.begin, most - lost_in(leader, period).preempted);
        if (delay > 0)
            added.push_back({idle.end - delay, idle.end, delay, 0, false, true});
    }
    leader.outages.insert(leader.outages.end(), added.begin(), added.end());
    std::ranges::sort(leader.outages, {}, &Outage::begin);
}

// From then on, only samples tell of the thread.
Time last_accounted(const Thread &thread)
{
    return std::max({thread.calls.size() == 0 ? thread.span.begin : thread.calls.leave.back(),
                     thread.core_readings.empty() ? 0 : thread.core_readings.back().time,
                     thread.interludes.empty() ? 0 : thread.interludes.back().end});
}

// The time without a core after an unfinished rank's last call, for which no sample gives a reason.
Time unread_end(const Trace &trace, const Rank &rank)
{
    const Thread &thread = trace.threads[rank.first_thread];
    if (thread.core_readings.empty() || thread.samples.empty() || thread.calls.size() == 0)
        return 0;
    const Time since = last_accounted(thread);
    Time lost =
        std::min(thread.span.end, rank.active.end) - since - blocked_at_end(trace, thread).length();
    for (auto sample = thread.samples.rbegin();
         sample != thread.samples.rend() && sample->time > since; ++sample)
        lost -= sample->weight;
    return lost > std::max(least_unread, rank.active.length() / 10) ? lost : 0;
}

void warn_of_unread_ends(Trace &trace)
{
    const std::vector<Time> lost = by_rank(
        trace, [&](RankId rank, std::size_t) { return unread_end(trace, trace.ranks[rank]); });
    std::vector<RankId> ranks;
    Time unread = 0;
    for (RankId rank = 0; rank < std::ssize(lost); ++rank) {
        if (lost[rank] > 0)
            ranks.push_back(rank);
        unread += lost[rank];
    }
    if (!ranks.empty())
        trace.warnings.push_back(fmt::format(
            "By the samples, {} had no core for about {} in all after the last MPI call. That "
            "counts as running, since preempted and blocked cannot be told apart there.",
            wording::ranks(ranks), wording::duration(seconds(unread))));
}

} // namespace

Interval blocked_at_end(const Trace &trace, const Thread &thread)
{
    const Column<Sample> &samples = thread.samples;
    const Time since = last_accounted(thread);
    if (trace.state == RunState::finished || samples.empty() || samples.back().weight > 0 ||
        samples.back().time <= since)
        return {};
    const auto ran = std::find_if(samples.rbegin(), samples.rend(),
                                  [](const Sample &sample) { return sample.weight > 0; });
    const Time begin = ran == samples.rend() ? since : std::max(since, ran->time);
    return {begin, std::max(begin, std::min(thread.span.end, trace.ranks[thread.rank].active.end))};
}

void place_outages(Trace &trace)
{
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        trace.threads[id].outages = outages_of(trace, id);
    });
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        if (Thread &thread = trace.threads[id]; !thread.worker && thread.calls.size() > 0)
            add_outages_of_team(trace, trace.ranks[thread.rank], thread);
    });
    if (trace.state != RunState::finished)
        warn_of_unread_ends(trace);
}

std::optional<CoreUse> core_use_of(const Trace &trace, const Selection &selection, RankId rank)
{
    const Rank &owner = trace.ranks[rank];
    std::optional<CoreUse> use;
    for (ThreadId id = owner.first_thread; id < owner.first_thread + owner.thread_count; ++id) {
        const Thread &thread = trace.threads[id];
        if (!thread.working || thread.core_readings.empty())
            continue;
        CoreUse sum = use.value_or(CoreUse{});
        const Windows windows(trace, selection, id);
        std::size_t hint = 0;
        for (const Interval window : windows.intervals()) {
            const Lost lost = lost_in(thread, window, hint);
            sum.preempted_s += seconds(lost.preempted) / owner.working_threads;
            sum.blocked_s += seconds(lost.blocked) / owner.working_threads;
            sum.preempted_in_mpi_s += seconds(lost.preempted_in_mpi) / owner.working_threads;
        }
        use = sum;
    }
    return use;
}

BlockedStretch find_most_blocked(const Trace &trace, const Selection &selection)
{
    using Sums = std::map<std::pair<PlaceId, PlaceId>, double>;
    const auto add_thread = [&](ThreadId id, Sums &sums) {
        const Thread &thread = trace.threads[id];
        const Calls &calls = thread.calls;
        if (!selection.has_rank(thread.rank) || !thread.working || thread.outages.empty() ||
            calls.size() == 0)
            return;
        const Windows windows(trace, selection, id);
        for (const Outage &outage : thread.outages) {
            const Time inside =
                outage.blocked > 0 ? windows.overlap({outage.begin, outage.end}) : 0;
            if (inside == 0)
                continue;
            const CallId next = calls.first_ending_after(outage.begin);
            sums[{calls.place_behind(next), calls.place_ahead(next)}] +=
                seconds(outage.blocked) * seconds(inside) / seconds(outage.end - outage.begin) /
                trace.ranks[thread.rank].working_threads;
        }
    };
    BlockedStretch most;
    for (const auto &[places, blocked_s] :
         sum_threads<Sums>(trace, add_thread, add_each<Sums::key_type, double>))
        if (blocked_s > most.blocked_s)
            most = {places.first, places.second, blocked_s};
    return most;
}

} // namespace tlog

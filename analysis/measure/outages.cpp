// A reading only says how much time was lost since the one before. Whichever call or stretch of
// computing lost it has become that much longer, so the loss goes to the long ones.
#include "analysis/measure/outages.h"

#include "analysis/base/parallel.h"
#include "analysis/model/outages.h"
#include "analysis/model/segments.h"

namespace tlog
{
namespace
{

// A whole call, or a time in one state between calls.
struct Piece {
    Interval span;
    CallId call;
    State state; // `transfer` for any time in a call
    Time preempted = 0;
    Time blocked = 0;

    Time room() const { return span.length() - preempted - blocked; }
};

void cut_into_pieces(Segments &segments, Interval period, std::vector<Piece> &pieces)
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
void spread(Time loss, Time Piece::*kind, std::vector<Piece> &pieces)
{
    while (loss > 0) {
        Time most_room = 0, all_room = 0;
        for (const Piece &piece : pieces)
            most_room = std::max(most_room, piece.room());
        if (most_room == 0)
            return;
        const Time least_room = most_room >= loss ? loss : (most_room + 1) / 2;
        for (const Piece &piece : pieces)
            all_room += piece.room() >= least_room ? piece.room() : 0;
        Time left = std::min(loss, all_room);
        loss -= left;
        for (Piece &piece : pieces) {
            const Time room = piece.room();
            if (room < least_room)
                continue;
            const auto share = static_cast<Time>(static_cast<__int128>(left) * room / all_room);
            piece.*kind += share;
            left -= share;
            all_room -= room;
        }
    }
}

std::vector<Outage> outages_of(const Trace &trace, ThreadId id)
{
    const Thread &thread = trace.threads[id];
    std::vector<Outage> outages;
    std::vector<Piece> pieces;
    Segments segments(trace, id, {});
    Time previous = thread.span.begin;
    for (const CoreReading &reading : thread.core_readings) {
        const Interval period{previous, reading.time};
        previous = std::max(previous, reading.time);
        if (period.length() <= 0 || (reading.preempted <= 0 && reading.blocked <= 0))
            continue;
        cut_into_pieces(segments, period, pieces);
        // The larger loss is the easier to place.
        const bool sleeps_more = reading.blocked > reading.preempted;
        spread(sleeps_more ? reading.blocked : 0, &Piece::blocked, pieces);
        spread(reading.preempted, &Piece::preempted, pieces);
        spread(sleeps_more ? 0 : reading.blocked, &Piece::blocked, pieces);
        for (const Piece &piece : pieces) {
            const auto [begin, end] = piece.span;
            if (piece.state == State::computing && piece.preempted + piece.blocked > 0)
                outages.push_back({begin, end, piece.preempted, piece.blocked, false});
            // Losing the core matters to a call only where it delays its end.
            else if (piece.state == State::transfer && piece.preempted > 0)
                outages.push_back({end - piece.preempted, end, piece.preempted, 0, true});
        }
    }
    return outages;
}

} // namespace

void place_outages(Trace &trace)
{
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t) {
        trace.threads[id].outages = outages_of(trace, id);
    });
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

} // namespace tlog

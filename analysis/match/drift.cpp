// Gives each clock the offset and drift that its links call for, and a bound on what error is left.
// It goes outwards from rank 0's clock, the narrowest links first. Each clock gets the line that
// keeps the order of all matched operations, and the room that is left becomes its bound. If one
// rank always waits for another, that room is as wide as the waits. But a call that blocks ends
// soon after its partner arrives, so four or more such ends along a straight line set the clock.
#include "analysis/match/clock_links.h"
#include "analysis/match/clocks.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <queue>

namespace tlog
{
namespace
{

struct Neighbor {
    RankId clock;
    const ClockLink *link;
    bool ends_here; // the link's calls end on this clock, and not on the neighbour
};

struct Clock {
    Interval span{forever, distant_past};
    std::optional<double> error;       // as the trace gives it; after the fit, what is left
    std::optional<double> start_error; // of the sync in MPI_Init
    std::vector<Neighbor> neighbors;
    bool is_fitted = false;
    double assumed_latency = 0; // 0 unless the fit rests on an Alignment
    Line correction;

    double length() const { return static_cast<double>(span.length()); }
    double since_start(double time) const { return time - static_cast<double>(span.begin); }
    double correction_at(double time) const { return correction.at(since_start(time)); }
};

class ClockFitter
{
public:
    explicit ClockFitter(const Trace &trace)
        : is_own_trace_(trace.format == Format::tlog), links_(find_clock_links(trace))
    {
        for (const Rank &rank : trace.ranks) {
            if (rank.active.length() <= 0)
                continue;
            const auto [entry, is_first] = clocks_.try_emplace(rank.clock);
            Clock &clock = entry->second;
            clock.span = {std::min(clock.span.begin, rank.active.begin),
                          std::max(clock.span.end, rank.active.end)};
            if (rank.clock_error && (is_first || clock.error))
                clock.error = std::max<double>(clock.error.value_or(0), *rank.clock_error);
            if (is_first)
                clock.start_error = rank.clock_start_error;
        }
        for (const auto &[ends, link] : links_) {
            if (!clocks_.contains(ends.first) || !clocks_.contains(ends.second))
                continue;
            clocks_[ends.first].neighbors.push_back({ends.second, &link, false});
            clocks_[ends.second].neighbors.push_back({ends.first, &link, true});
        }
    }

    std::map<RankId, Clock> fit_all()
    {
        if (!clocks_.empty())
            clocks_.begin()->second.error = 0;
        using Entry = std::pair<double, RankId>;
        std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
        for (const auto &root : clocks_) {
            queue.emplace(0, root.first);
            while (!queue.empty()) {
                const auto [distance, id] = queue.top();
                queue.pop();
                Clock &clock = clocks_[id];
                if (clock.is_fitted)
                    continue;
                if (id != root.first)
                    fit(clock);
                clock.is_fitted = true;
                for (const Neighbor &next : clock.neighbors)
                    queue.emplace(distance + width_between(id, next.clock), next.clock);
            }
        }
        return clocks_;
    }

private:
    // Roughly, to order the fits.
    double width_between(RankId one, RankId other) const
    {
        double round_trip = 0;
        double aligned = 1e15;
        for (const auto &ends : {std::pair(one, other), std::pair(other, one)}) {
            const auto found = links_.find(ends);
            if (found == links_.end() || found->second.hull.empty()) {
                round_trip = HUGE_VAL;
                continue;
            }
            round_trip -= std::ranges::max(found->second.hull, {}, &Point::value).value;
            if (found->second.alignment.votes > 0)
                aligned = std::min(aligned, 2 * found->second.alignment.latency);
        }
        return std::min(std::abs(round_trip), aligned);
    }

    // The correction of `clock` with which the point's two events would be at the same instant.
    Point to_correction(const Clock &clock, const Neighbor &neighbor, Point point) const
    {
        const Clock &other = clocks_.at(neighbor.clock);
        const double arrival = point.time + point.value;
        if (neighbor.ends_here)
            return {clock.since_start(point.time), other.correction_at(arrival) + point.value};
        return {clock.since_start(arrival), other.correction_at(point.time) - point.value};
    }

    // What the operations allow, if the fitted clocks were right, and whatever their errors.
    struct Corridors {
        Corridor exact;
        Corridor certain;

        void within(Point point, double error, double others_error = 0)
        {
            exact.within(point, error);
            certain.within(point, error + others_error);
        }
    };

    Corridors corridors_of(const Clock &clock) const
    {
        Corridors corridors{Corridor(clock.length()), Corridor(clock.length())};
        for (const Neighbor &neighbor : clock.neighbors) {
            const Clock &other = clocks_.at(neighbor.clock);
            if (!other.is_fitted)
                continue;
            const auto add = neighbor.ends_here ? &Corridor::at_least : &Corridor::at_most;
            for (const Point &point : neighbor.link->hull) {
                Point bound = to_correction(clock, neighbor, point);
                (corridors.exact.*add)(bound);
                bound.value +=
                    neighbor.ends_here ? -other.error.value_or(0) : other.error.value_or(0);
                if (other.error)
                    (corridors.certain.*add)(bound);
            }
        }
        return corridors;
    }

    // Where they disagree, the order of the operations overrules the trace's own error bounds.
    static bool narrow(Corridors &corridors, Point first, Point last, double error,
                       double others_error = 0)
    {
        Corridors narrower = corridors;
        narrower.within(first, error, others_error);
        narrower.within(last, error, others_error);
        if (narrower.certain.is_empty())
            return false;
        corridors = std::move(narrower);
        return true;
    }

    void fit(Clock &clock) const
    {
        Corridors measured = corridors_of(clock);
        if (clock.start_error && !narrow(measured, {}, {}, *clock.start_error))
            clock.start_error.reset();
        Corridors all = measured;
        if (clock.error)
            narrow(all, {}, {clock.length(), 0}, *clock.error);
        const bool is_sound = all.exact.admits({});
        if (!is_sound)
            clock.correction = all.exact.choose({});
        clock.error = all.certain.error_of(clock.correction);
        // Nothing is known of another tool's clocks, so they are trusted while the order holds.
        if (!is_own_trace_ && is_sound)
            return;
        std::ranges::stable_sort(clock.neighbors, {}, [&](const Neighbor &neighbor) {
            return std::pair(error_through(neighbor), ~neighbor.link->alignment.votes);
        });
        constexpr std::size_t most_tries = 4;
        for (std::size_t index = 0; index < std::min(most_tries, clock.neighbors.size()); ++index)
            align(clock, clock.neighbors[index], measured);
    }

    double error_through(const Neighbor &neighbor) const
    {
        const Clock &other = clocks_.at(neighbor.clock);
        const Alignment &alignment = neighbor.link->alignment;
        return other.is_fitted && other.error && alignment.votes > 0
                   ? *other.error + alignment.latency
                   : HUGE_VAL;
    }

    // Where one rank always waits for the other, order alone leaves the offset open by all of that
    // waiting, so the Alignment decides.
    void align(Clock &clock, const Neighbor &neighbor, Corridors corridors) const
    {
        if (!(2 * error_through(neighbor) < clock.error.value_or(HUGE_VAL)))
            return;
        const Alignment &alignment = neighbor.link->alignment;
        const double others_error = error_through(neighbor) - alignment.latency;
        const Point first = to_correction(clock, neighbor, alignment.first);
        const Point last = to_correction(clock, neighbor, alignment.last);
        Line line{0, (last.value - first.value) / std::max(last.time - first.time, 1.0)};
        line.offset = first.value - line.drift * first.time;
        const auto follow_line = [&] {
            return narrow(corridors, {first.time, line.at(first.time)},
                          {last.time, line.at(last.time)}, alignment.latency, others_error);
        };
        if (!follow_line()) {
            // The sync at the start shows that the latency is higher, but the drift still holds.
            line.offset = 0;
            if (!clock.start_error || first.time > clock.length() / 4 || !follow_line())
                return;
        }
        if (corridors.exact.admits({0, line.drift})) {
            line.offset = 0;
        } else if (const double low = corridors.exact.lowest(line.drift),
                   high = corridors.exact.highest(line.drift);
                   low <= high) {
            line.offset = std::clamp(line.offset, low, high);
        } else {
            line = corridors.exact.choose(line);
        }
        const std::optional<double> error = corridors.certain.error_of(line);
        if (error.value_or(HUGE_VAL) >= clock.error.value_or(HUGE_VAL))
            return;
        clock.correction = line;
        clock.error = error;
        clock.assumed_latency = alignment.latency;
    }

    bool is_own_trace_;
    ClockLinks links_;
    std::map<RankId, Clock> clocks_; // by Rank::clock
};

void warn_of_assumption(Trace &trace, const std::map<RankId, Clock> &clocks)
{
    double latency = 0;
    double moved = -1;
    RankId most_moved = no_rank;
    for (const auto &[id, clock] : clocks) {
        const double change = std::max(std::abs(clock.correction.at(0)),
                                       std::abs(clock.correction.at(clock.length())));
        latency = std::max(latency, clock.assumed_latency);
        if (clock.assumed_latency > 0 && change > moved) {
            moved = change;
            most_moved = id;
        }
    }
    if (most_moved != no_rank)
        trace.warnings.push_back(fmt::format(
            "The clocks were aligned by the calls that blocked, taking them to end within {} of "
            "their partner's arrival. That moved times by up to {} (rank {}).",
            wording::duration(latency / 1e9), wording::duration(moved / 1e9),
            static_cast<int>(most_moved)));
}

} // namespace

void fit_clocks(Trace &trace)
{
    const std::map<RankId, Clock> clocks = ClockFitter(trace).fit_all();
    const auto moves = [](const Clock &clock) {
        return clock.correction.offset != 0 || clock.correction.drift != 0;
    };
    for (Rank &rank : trace.ranks) {
        const auto found = clocks.find(rank.clock);
        if (found == clocks.end())
            continue;
        const Clock &clock = found->second;
        const double error = clock.error.value_or(HUGE_VAL);
        // For other tools' clocks, which are trusted, only a bound that is of use is kept.
        const bool is_kept = trace.format == Format::tlog
                                 ? error < static_cast<double>(forever) / 4
                                 : moves(clock) && error <= 2 * assumed_latency;
        if (is_kept)
            rank.clock_error = std::llround(std::ceil(error));
        else if (moves(clock))
            rank.clock_error.reset();
    }
    for_own_ranks(trace, [&](RankId id, std::size_t) {
        const Rank &rank = trace.ranks[id];
        const auto found = clocks.find(rank.clock);
        if (found == clocks.end() || !moves(found->second))
            return;
        for (ThreadId thread = rank.first_thread; thread < rank.first_thread + rank.thread_count;
             ++thread)
            retime(trace, thread, [&clock = found->second](Time time) {
                return time + std::llround(clock.correction_at(static_cast<double>(time)));
            });
    });
    warn_of_assumption(trace, clocks);
}

} // namespace tlog

// Each message bounds the difference of two clocks: from below for its receiver, from above for
// its sender. Rank by rank, outwards from rank 0, a line is fitted between those bounds.
#include "analysis/match/clocks.h"

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

constexpr double steepest_drift = 2e-3;
constexpr double tight =
    200'000; // bounds this close say where the truth is, not just where it is not
constexpr double unbounded = 1e30;

// At `time` since the rank's start, its clock needs a correction of at least or at most `value`.
struct Bound {
    double time;
    double value;
};

// Keeps the tightest bound in each part of the run.
class Corridor
{
public:
    explicit Corridor(Interval span) : span_(span) {}

    void at_least(Time time, Time value) { keep(lower_, time, static_cast<double>(value)); }
    void at_most(Time time, Time value) { keep(upper_, time, -static_cast<double>(value)); }

    // The corrections at the start that a drift allows; none if lowest > highest.
    double lowest(double drift) const { return tightest(lower_, drift); }
    double highest(double drift) const { return -tightest(upper_, -drift); }
    double width(double drift) const { return highest(drift) - lowest(drift); }

private:
    static constexpr std::size_t parts = 256;
    using Side = std::array<std::optional<Bound>, parts>;

    void keep(Side &side, Time time, double value) const
    {
        const auto since = static_cast<double>(time - span_.begin);
        const double part = since / static_cast<double>(span_.length() + 1) * parts;
        std::optional<Bound> &kept =
            side[static_cast<std::size_t>(std::clamp<double>(part, 0, parts - 1))];
        if (!kept || value > kept->value)
            kept = {since, value};
    }

    static double tightest(const Side &side, double drift)
    {
        double most = -unbounded;
        for (const std::optional<Bound> &bound : side)
            if (bound)
                most = std::max(most, bound->value - drift * bound->time);
        return most;
    }

    Interval span_;
    Side lower_;
    Side upper_; // negated
};

// The middle of a tight range; of a loose one, the point that changes least.
double choose(double low, double high, double scale)
{
    return (high - low) * scale <= tight ? (low + high) / 2 : std::clamp(0.0, low, high);
}

double choose_drift(const Corridor &corridor, double length, bool expect_drift)
{
    constexpr int steps = 60;
    if (corridor.width(0) >= unbounded / 2 || (!expect_drift && corridor.width(0) >= 0))
        return 0;
    // The width is concave in the drift.
    double low = -steepest_drift;
    double high = steepest_drift;
    for (int step = 0; step < steps; ++step) {
        const double third = (high - low) / 3;
        if (corridor.width(low + third) < corridor.width(high - third))
            low += third;
        else
            high -= third;
    }
    const double best = (low + high) / 2;
    if (corridor.width(best) < 0)
        return best;
    const auto edge = [&](double outside) {
        double inside = best;
        for (int step = 0; step < steps; ++step) {
            const double middle = (inside + outside) / 2;
            (corridor.width(middle) >= 0 ? inside : outside) = middle;
        }
        return inside;
    };
    return choose(edge(-steepest_drift), edge(steepest_drift), length);
}

class ClockFitter
{
public:
    explicit ClockFitter(Trace &trace)
        : trace_(trace), queued_(trace.ranks.size()), fitted_(trace.ranks.size()),
          reference_member_(trace.communicators.size(), none), visited_(trace.communicators.size())
    {
    }

    void fit_all()
    {
        std::size_t next = 0;
        for (RankId root = 0; root < std::ssize(trace_.ranks); ++root) {
            enqueue(root);
            for (; next < queue_.size(); ++next)
                fit(queue_[next]);
        }
    }

private:
    void enqueue(RankId rank)
    {
        if (!queued_[rank])
            queue_.push_back(rank);
        queued_[rank] = true;
    }

    // `first` must have begun before `second` ended.
    std::optional<std::pair<Time, Time>> precedence(OperationRef first, OperationRef second) const
    {
        const Operation &earlier = operation_of(trace_, first);
        const Operation &later = operation_of(trace_, second);
        if (!has_known_start(earlier) || !has_known_end(later))
            return std::nullopt;
        return std::pair{arrival_of(trace_, trace_.ranks[first.rank], earlier),
                         leave_of(trace_, end_of(trace_.ranks[second.rank], later))};
    }

    void bound(Corridor &corridor, OperationRef own, OperationRef other, bool receives,
               bool sends) const
    {
        if (const auto times = receives ? precedence(other, own) : std::nullopt)
            corridor.at_least(times->second, times->first - times->second);
        if (const auto times = sends ? precedence(own, other) : std::nullopt)
            corridor.at_most(times->first, times->second - times->first);
    }

    void visit(CommId comm, RankId rank)
    {
        if (visited_[comm])
            return;
        visited_[comm] = true;
        const std::vector<RankId> &members = trace_.communicators[comm].members;
        std::ranges::for_each(members, [&](RankId member) { enqueue(member); });
        reference_member_[comm] =
            static_cast<std::uint32_t>(std::ranges::find(members, rank) - members.begin());
    }

    void add_bounds(RankId id, Corridor &corridor)
    {
        const Rank &rank = trace_.ranks[id];
        for (OperationId index = 0; index < rank.operations.size(); ++index) {
            const Operation &operation = rank.operations[index];
            if (operation.match == none)
                continue;
            if (operation.is_message()) {
                enqueue(operation.peer);
                const bool sends = operation.kind == OperationKind::send;
                if (fitted_[operation.peer])
                    bound(corridor, {id, index}, partner_of(operation), !sends, sends);
            } else if (needs_every_member(trace_, rank, operation)) {
                visit(operation.comm, id);
                const OperationRef other = member_of(trace_, trace_.collectives[operation.match],
                                                     reference_member_[operation.comm]);
                if (other && fitted_[other.rank])
                    bound(corridor, {id, index}, other, true, true);
            }
        }
    }

    void fit(RankId id)
    {
        Rank &rank = trace_.ranks[id];
        const Interval span = rank.active;
        Corridor corridor(span);
        add_bounds(id, corridor);
        fitted_[id] = true;
        if (corridor.lowest(0) <= 0 && corridor.highest(0) >= 0)
            return;

        // Our tracer synchronises at the start, so what remains is drift.
        const bool expect_drift = trace_.format == Format::tlog;
        Corridor anchored = corridor;
        const Time start_error = rank.clock_error.value_or(0);
        anchored.at_least(span.begin, -start_error);
        anchored.at_most(span.begin, start_error);
        const auto length = static_cast<double>(span.length());
        double drift = choose_drift(anchored, length, true);
        const bool is_one_sided = corridor.width(0) >= unbounded / 2;
        if (expect_drift && is_one_sided && anchored.width(drift) >= 0)
            corridor = anchored;
        else
            drift = choose_drift(corridor, length, expect_drift);

        const double low = corridor.lowest(drift);
        const double high = corridor.highest(drift);
        const double offset = choose(low, high, 1);
        if (high - low <= tight)
            rank.clock_error = std::max<Time>(start_error, std::llround(std::abs(high - low) / 2));
        else
            rank.clock_error.reset();
        for (ThreadId thread = rank.first_thread; thread < rank.first_thread + rank.thread_count;
             ++thread)
            retime(trace_, thread, [&](Time time) {
                return time + std::llround(offset + drift * static_cast<double>(time - span.begin));
            });
    }

    Trace &trace_;
    std::vector<RankId> queue_;
    std::vector<bool> queued_;
    std::vector<bool> fitted_;
    std::vector<std::uint32_t> reference_member_; // the first of each communicator to be fitted
    std::vector<bool> visited_;
};

} // namespace

void fit_clocks(Trace &trace)
{
    ClockFitter(trace).fit_all();
}

} // namespace tlog

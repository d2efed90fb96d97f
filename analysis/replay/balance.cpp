// Equal totals are not enough. If a rank got its new work at another point of the step than where
// the busy rank loses it, the two would take turns in waiting. So work moves between ranks at the
// same moment: it is taken where a rank did more than the mean of all ranks, and given where it did
// less.
#include "analysis/replay/balance.h"

#include "analysis/base/parallel.h"
#include "analysis/measure/phases.h"

#include <cmath>
#include <utility>

namespace tlog
{
namespace
{

constexpr std::size_t cells_per_call = 8, least_cells = 1 << 18, most_cells = 1 << 22;
// Less added work than this is not worth a search for its natural place.
constexpr double least_moved_back = 1000;
constexpr std::size_t most_calls_passed = 64;

// The work that all ranks together have done by each moment, on a grid much finer than the calls.
class WorkDone
{
public:
    WorkDone(Interval range, std::size_t cells)
        : range_(range), width_(range.length() / static_cast<Time>(cells) + 1),
          values_(static_cast<std::size_t>(range.length() / width_) + 3)
    {
    }

    void add(Interval when, Time work)
    {
        const double rate = static_cast<double>(work) / static_cast<double>(when.length()) *
                            static_cast<double>(width_);
        change_rate(when.begin, rate);
        change_rate(when.end, -rate);
    }

    // After the last add(): turns the changes of the rate into the work done.
    void integrate()
    {
        double rate = 0, done = 0;
        for (double &value : values_) {
            rate += value;
            value = done += rate;
        }
    }

    double by(Time time) const
    {
        const auto [cell, part] = locate(time);
        return values_[cell] + part * (values_[cell + 1] - values_[cell]);
    }

private:
    std::pair<std::size_t, double> locate(Time time) const
    {
        const Time offset = std::clamp(time, range_.begin, range_.end) - range_.begin;
        return {offset / width_,
                static_cast<double>(offset % width_) / static_cast<double>(width_)};
    }

    void change_rate(Time time, double change)
    {
        const auto [cell, part] = locate(time);
        values_[cell + 1] += change * (1 - part);
        values_[cell + 2] += change * part;
    }

    Interval range_;
    Time width_;
    Scratch<double> values_;
};

// The computing before a call.
struct Gap {
    CallId call;
    std::uint32_t phase;
    Time call_end;
    double load = 0;   // the work in it that is to be shared
    double change = 0; // to that
};

// A rank's load is that of its first thread.
struct RankLoad {
    Scratch<Gap> gaps;
    Intervals parts; // the times of that work
    Scratch<std::uint32_t> gap_of_part;
    Scratch<double> by_phase;
};

// Makes the changes of one phase's gaps add up to `total`. On entry, each is what would give its
// gap the mean of all ranks. What those changes cannot supply comes from all work alike.
void limit_to(double total, std::span<Gap> gaps)
{
    double possible = 0;
    for (Gap &gap : gaps) {
        gap.change = gap.change * total > 0 ? gap.change : 0;
        possible += gap.change;
    }
    const double used = possible == 0 ? 0 : std::min(1.0, total / possible);
    double load = 0;
    for (Gap &gap : gaps) {
        gap.change *= used;
        load += gap.load + gap.change;
    }
    const double rest = total - used * possible;
    if (load <= 0)
        gaps.back().change += rest;
    else
        for (Gap &gap : gaps)
            gap.change += rest * (gap.load + gap.change) / load;
}

class Balancer
{
public:
    Balancer(const Trace &trace, const Protocol &protocol, const Balancing &balancing,
             const ScopeTimes &scope, std::vector<ThreadWork> &threads)
        : trace_(trace), protocol_(protocol), balancing_(balancing), scope_(scope),
          threads_(threads), loads_(trace.ranks.size()),
          boundaries_(balancing.each_step ? std::vector<Column<CallId>>(trace.ranks.size())
                                          : find_phases(trace)),
          means_(boundaries_.front().size() + 1), sharers_(means_.size())
    {
    }

    void run()
    {
        parallel_for(loads_.size(), [&](std::size_t rank, std::size_t) { measure(rank); });
        const WorkDone done = add_up();
        parallel_for(loads_.size(), [&](std::size_t rank, std::size_t) {
            scale_other_threads(rank);
            share(loads_[rank], done);
            move_back(rank);
            apply(rank);
            loads_[rank] = {};
        });
    }

private:
    // A spin of polls is one call, and the last gap lasts until the last rank is done.
    void measure(RankId rank)
    {
        const ThreadId id = trace_.ranks[rank].first_thread;
        const Calls &calls = trace_.threads[id].calls;
        const Interval active = trace_.ranks[rank].active;
        const auto &boundaries = boundaries_[rank];
        RankLoad &load = loads_[rank];
        Intervals times;
        times.reserve(calls.size() + 1);
        load.gaps.reserve(calls.size() + 1);
        std::span<const Spin> spins = protocol_.spins(id);
        std::uint32_t phase = 0;
        for (CallId call = 0; call <= calls.size(); ++call) {
            const bool is_outside = call < calls.size() && (calls.flags[call] & call_outside) != 0;
            if (is_outside && calls.leave[call] <= active.begin)
                continue;
            while (phase < boundaries.size() && boundaries[phase] < call)
                ++phase;
            times.push_back({call > 0 ? calls.leave[call - 1] : distant_past,
                             call < calls.size() ? calls.enter[call] : forever});
            load.gaps.push_back({call, phase, forever});
            if (call == calls.size() || (is_outside && calls.enter[call] >= active.end))
                break;
            if (!spins.empty() && spins.front().first == call) {
                call = spins.front().last;
                spins = spins.subspan(1);
            }
            load.gaps.back().call_end = calls.leave[call];
        }

        load.by_phase.resize(means_.size());
        for_each_overlap(scope_.of(id), times, [&](Interval part, std::size_t gap) {
            const auto work = static_cast<double>(threads_[id].pace.length(part));
            load.gaps[gap].load += work;
            load.by_phase[load.gaps[gap].phase] += work;
            load.parts.push_back(part);
            load.gap_of_part.push_back(static_cast<std::uint32_t>(gap));
        });
        load.parts.shrink_to_fit();
        load.gap_of_part.shrink_to_fit();
    }

    bool shares(const RankLoad &load, std::size_t phase) const
    {
        return balancing_.among_all || load.by_phase[phase] > 0;
    }

    WorkDone add_up()
    {
        std::size_t most_gaps = 0;
        for (const RankLoad &load : loads_)
            most_gaps = std::max(most_gaps, load.gaps.size());
        WorkDone done(trace_.active,
                      std::clamp(cells_per_call * most_gaps, least_cells, most_cells));
        for (std::size_t rank = 0; rank < loads_.size(); ++rank) {
            const Pace &pace = threads_[trace_.ranks[rank].first_thread].pace;
            for (const Interval part : loads_[rank].parts)
                done.add(part, pace.length(part));
            for (std::size_t phase = 0; phase < means_.size(); ++phase) {
                means_[phase] += loads_[rank].by_phase[phase];
                sharers_[phase] += shares(loads_[rank], phase) ? 1 : 0;
            }
        }
        for (std::size_t phase = 0; phase < means_.size(); ++phase)
            means_[phase] /= std::max(1.0, sharers_[phase]);
        done.integrate();
        return done;
    }

    void share(RankLoad &load, const WorkDone &done) const
    {
        double done_before = 0;
        for (Gap &gap : load.gaps) {
            const double done_after = std::max(done_before, done.by(gap.call_end));
            if (shares(load, gap.phase))
                gap.change = (done_after - done_before) / sharers_[gap.phase] - gap.load;
            done_before = done_after;
        }
        for (auto first = load.gaps.begin(); !balancing_.each_step && first != load.gaps.end();) {
            const std::uint32_t phase = first->phase;
            const auto end = std::find_if(first, load.gaps.end(),
                                          [&](const Gap &gap) { return gap.phase != phase; });
            if (shares(load, phase))
                limit_to(means_[phase] - load.by_phase[phase], {first, end});
            first = end;
        }
    }

    // Whether a call needs no other rank, and none needs it before `time`.
    bool can_be_delayed(CallRef call, Time time) const
    {
        const Rank &rank = trace_.ranks[trace_.threads[call.thread].rank];
        for (const OperationId id : completed_by(trace_, call))
            if (rank.operations[id].kind != OperationKind::send)
                return false;
        const OperationRange started = started_by(trace_, call);
        for (OperationId id = started.begin; id < started.end; ++id) {
            const OperationRef partner = partner_of(rank.operations[id]);
            if (!partner)
                return false;
            const CallRef end = end_of(trace_.ranks[partner.rank], operation_of(trace_, partner));
            if (end && enter_of(trace_, end) < time)
                return false;
        }
        return true;
    }

    // A rank that computes, starts its messages and then waits would get its new work just before
    // the wait. It belongs with the computing, before the messages.
    void move_back(RankId rank)
    {
        const ThreadId id = trace_.ranks[rank].first_thread;
        const Calls &calls = trace_.threads[id].calls;
        Scratch<Gap> &gaps = loads_[rank].gaps;
        for (std::size_t index = 1; index + 1 < gaps.size(); ++index) {
            Gap &gap = gaps[index];
            if (gap.change < std::max(least_moved_back, gap.load))
                continue;
            const Time middle = (calls.enter[gap.call] + gap.call_end) / 2;
            Gap *fullest = &gap;
            for (std::size_t back = 1; back <= std::min(index, most_calls_passed); ++back) {
                Gap &earlier = gaps[index - back];
                if (earlier.call + back != gap.call || !can_be_delayed({id, earlier.call}, middle))
                    break;
                fullest = earlier.load > fullest->load ? &earlier : fullest;
            }
            fullest->change += std::exchange(gap.change, 0);
        }
    }

    void apply(RankId rank)
    {
        const ThreadId id = trace_.ranks[rank].first_thread;
        const RankLoad &load = loads_[rank];
        ThreadWork &work = threads_[id];
        Scratch<Pace::Change> changes;
        for (std::size_t part = 0; part < load.parts.size(); ++part)
            if (const Gap &gap = load.gaps[load.gap_of_part[part]]; gap.load > 0 && gap.change != 0)
                changes.push_back({load.parts[part], std::max(0.0, 1 + gap.change / gap.load)});
        work.pace.apply(changes);
        for (const Gap &gap : load.gaps)
            if (gap.load == 0 && gap.change > 0) {
                work.added.resize(trace_.threads[id].calls.size() + 1);
                work.added[gap.call] = std::llround(gap.change);
            }
    }

    // They change in proportion to their rank's first thread.
    void scale_other_threads(RankId index)
    {
        const Rank &rank = trace_.ranks[index];
        if (rank.thread_count == 1)
            return;
        Intervals phases = {{distant_past, forever}};
        for (const CallId call : boundaries_[index]) {
            phases.back().end = trace_.threads[rank.first_thread].calls.enter[call];
            phases.push_back({phases.back().end, forever});
        }
        for (ThreadId id = rank.first_thread + 1; id < rank.first_thread + rank.thread_count;
             ++id) {
            Scratch<Pace::Change> changes;
            for_each_overlap(scope_.of(id), phases, [&](Interval part, std::size_t phase) {
                if (const double load = loads_[index].by_phase[phase]; load > 0)
                    changes.push_back({part, means_[phase] / load});
            });
            threads_[id].pace.apply(changes);
        }
    }

    const Trace &trace_;
    const Protocol &protocol_;
    const Balancing &balancing_;
    const ScopeTimes &scope_;
    std::vector<ThreadWork> &threads_;
    std::vector<RankLoad> loads_;
    std::vector<Column<CallId>> boundaries_; // by rank: the calls that end the phases
    Scratch<double> means_;                  // by phase
    Scratch<double> sharers_;
};

} // namespace

void balance(const Trace &trace, const Protocol &protocol, const Balancing &balancing,
             const ScopeTimes &scope, std::vector<ThreadWork> &threads)
{
    Balancer(trace, protocol, balancing, scope, threads).run();
}

} // namespace tlog

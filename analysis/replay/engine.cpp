// Each thread runs until it needs a time that is not known yet, and sleeps until it is. Only a
// packet network has to go by the clock; it moves when all threads sleep.
#include "analysis/replay/engine.h"

#include "analysis/replay/call_cursor.h"
#include "analysis/replay/packets.h"

#include <algorithm>
#include <deque>
#include <memory>

namespace tlog
{
namespace
{

enum class Stage : std::uint8_t { unborn, between_calls, before_call, in_call, ended, stopped };

struct Runner {
    CallCursor cursor;
    Stage stage = Stage::unborn;
    Step step = {};
    CallId next = 0;
    Time now = 0;
    Time earliest = distant_past;       // the end that the needs met so far allow
    std::vector<Dependency> needs = {}; // that are not met yet
    std::vector<PlaceId> overlapping = {};
    CallId first_overlapping = none;
    std::vector<std::pair<Moment, ThreadId>> sleepers = {}; // a heap, earliest first
    ThreadId next_sleeper = none;                           // in the same collective
};

// At one collective.
struct Arrivals {
    Time last_arrival = distant_past;
    std::uint32_t arrived = 0;
    ThreadId sleeper = none; // the first of a list
};

class Engine
{
public:
    Engine(const Trace &trace, const Protocol &protocol, const WhatIf &what_if,
           const Progress &progress)
        : trace_(trace), progress_(progress), needs_(trace, protocol, what_if),
          arrivals_(trace.collectives.size()), is_overlapped_(trace.places.size())
    {
        result_.work = Work(trace, protocol, what_if);
        result_.tracks.resize(trace.threads.size());
        for (const PlaceId place : what_if.overlapped)
            is_overlapped_[place] = true;
        for (ThreadId id = 0; id < trace.threads.size(); ++id) {
            runners_.push_back({CallCursor(trace, protocol, id)});
            total_calls_ += trace.threads[id].calls.size();
            if (is_replayed(trace.threads[id]))
                prepare(id);
        }
        if (what_if.network == NetworkKind::packets)
            packets_ = std::make_unique<Packets>(trace, protocol, needs_, what_if,
                                                 [this](OperationRef ref) { wake_for(ref); });
    }

    Replay run()
    {
        do {
            while (!awake_.empty()) {
                const ThreadId id = awake_.front();
                awake_.pop_front();
                while (advance(id))
                    tell_progress();
                wake_sleepers(id);
            }
            tell_progress();
        } while (packets_ && packets_->step());
        if (packets_)
            result_.mesh = packets_->statistics();
        note_sleepers();
        return std::move(result_);
    }

private:
    // A further thread begins as long after its rank's latest call as it did in the recorded run.
    void prepare(ThreadId id)
    {
        const Thread &thread = trace_.threads[id];
        const Rank &rank = trace_.ranks[thread.rank];
        const Time begin =
            thread.number == 0 ? std::min(thread.span.begin, rank.active.begin) : thread.span.begin;
        Track &track = result_.tracks[id];
        track.origin = {begin, begin};
        track.times.reserve(entry_moment(thread.calls.size()));
        awake_.push_back(id);

        const Calls &first = trace_.threads[rank.first_thread].calls;
        const CallId call = first.last_entered_by(begin);
        Runner &runner = runners_[id];
        if (thread.number == 0 || call == none)
            runner.earliest = begin;
        else if (first.leave[call] > begin)
            runner.needs.push_back({Dependency::moment, rank.first_thread, entry_moment(call),
                                    begin - first.enter[call]});
        else
            runner.needs.push_back(
                {Dependency::moment, rank.first_thread, exit_moment(call),
                 result_.work.length(rank.first_thread, {first.leave[call], begin})});
    }

    // False if the thread sleeps, or is done.
    bool advance(ThreadId id)
    {
        Runner &runner = runners_[id];
        switch (runner.stage) {
        case Stage::unborn:
            if (!meet_needs(id))
                return false;
            result_.tracks[id].origin.end = runner.now = runner.earliest;
            [[fallthrough]];
        case Stage::between_calls:
            compute(id);
            runner.stage = Stage::before_call;
            [[fallthrough]];
        case Stage::before_call:
            if (!runner.overlapping.empty() && !finish_overlapping(id))
                return false;
            if (!enter(id))
                return false;
            runner.stage = Stage::in_call;
            [[fallthrough]];
        case Stage::in_call:
            if (runner.overlapping.empty() && !meet_needs(id))
                return false;
            leave(id);
            runner.stage = Stage::between_calls;
            return true;
        default:
            return false;
        }
    }

    void compute(ThreadId id)
    {
        Runner &runner = runners_[id];
        const Thread &thread = trace_.threads[id];
        const Time from = runner.next == 0 ? result_.tracks[id].origin.begin
                                           : thread.calls.leave[runner.next - 1];
        Time to = std::max(from, last_moment(trace_, thread));
        if (runner.next < thread.calls.size()) {
            runner.step = runner.cursor.step_from(runner.next);
            to = runner.step.recorded.begin;
        }
        runner.now +=
            result_.work.length(id, {from, to}) + result_.work.added_before(id, runner.next);
    }

    // Overlapped calls stay under way across local calls, and across each other for one round.
    bool finish_overlapping(ThreadId id)
    {
        Runner &runner = runners_[id];
        if (runner.next < trace_.threads[id].calls.size()) {
            const Step &step = runner.step;
            const PlaceId place = place_of(trace_, step.call);
            const bool is_local = function_of(trace_, place).role == Role::other_call &&
                                  !step.starts_operations && step.completions.empty();
            if (is_overlapped_[place] ? std::ranges::count(runner.overlapping, place) == 0
                                      : is_local)
                return true;
        }
        if (!meet_needs(id))
            return false;
        const Interval wait = {runner.now, std::max(runner.now, runner.earliest)};
        result_.tracks[id].late_waits.push_back({runner.first_overlapping, runner.next, wait});
        runner.now = wait.end;
        runner.overlapping.clear();
        return true;
    }

    // Of a run of failed polls with work in its gaps, only the polls themselves are MPI's time.
    Time with_work_between_polls(const Step &step, Time in_mpi) const
    {
        const auto [id, call] = step.call;
        const Thread &thread = trace_.threads[id];
        const Time length = step.recorded.length();
        if ((thread.calls.flags[call] & call_between_work) == 0 || length == 0)
            return in_mpi;
        const Time inside = std::min(length, polls_of(thread, call)->inside);
        return std::min(in_mpi, inside) +
               static_cast<Time>(static_cast<__int128>(result_.work.length(id, step.recorded)) *
                                 (length - inside) / length);
    }

    bool enter(ThreadId id)
    {
        Runner &runner = runners_[id];
        const Thread &thread = trace_.threads[id];
        if (runner.next == thread.calls.size()) {
            runner.stage = Stage::ended;
            return false;
        }
        const Step &step = runner.step;
        // The polls of a spin get their own times once its length is known.
        Column<Time> &times = result_.tracks[id].times;
        while (times.size() <= entry_moment(step.call.call))
            times.push_back(runner.now);
        for (OperationId index = runner.cursor.started().begin; index < runner.cursor.started().end;
             ++index)
            start({thread.rank, index}, runner.now);
        if (const std::optional<Stop> stop = obstacle(step)) {
            result_.stops.push_back(*stop);
            runner.stage = Stage::stopped;
            return false;
        }

        const Time least = with_work_between_polls(step, needs_.gather(step, runner.needs));
        const PlaceId place = place_of(trace_, step.call);
        if (is_overlapped_[place]) {
            if (runner.overlapping.empty())
                runner.first_overlapping = step.call.call;
            runner.overlapping.push_back(place);
        }
        if (is_overlapped_[place] || runner.overlapping.empty())
            runner.earliest = std::max(runner.earliest, runner.now + least);
        else
            runner.now += least;
        return true;
    }

    void leave(ThreadId id)
    {
        Runner &runner = runners_[id];
        if (runner.overlapping.empty())
            runner.now = runner.earliest;
        result_.tracks[id].times.push_back(runner.now);
        result_.calls += runner.step.call.call + 1 - runner.next;
        runner.next = runner.step.call.call + 1;
    }

    std::optional<Stop> obstacle(const Step &step) const
    {
        const Thread &thread = trace_.threads[step.call.thread];
        const std::uint8_t flags = thread.calls.flags[step.call.call];
        if ((flags & call_unfinished) != 0)
            return Stop{step.call, StopKind::unfinished_call};
        for (const OperationId id : step.completions) {
            const Operation &operation = trace_.ranks[thread.rank].operations[id];
            if (!operation.has(operation_unmatched) || (flags & call_outside) != 0)
                continue;
            if (operation.kind == OperationKind::receive)
                return Stop{step.call, StopKind::unmatched_receive, operation.peer};
            if (operation.kind == OperationKind::collective)
                return Stop{step.call, StopKind::incomplete_collective};
        }
        return std::nullopt;
    }

    void start(OperationRef ref, Time now)
    {
        const Operation &operation = operation_of(trace_, ref);
        if (packets_ && needs_.travels_as_packets(operation))
            packets_->start(ref, now);
        if (operation.kind != OperationKind::collective || operation.match == none)
            return;
        Arrivals &arrivals = arrivals_[operation.match];
        arrivals.last_arrival = std::max(arrivals.last_arrival, now);
        if (++arrivals.arrived == trace_.collectives[operation.match].size)
            for (ThreadId id = arrivals.sleeper; id != none; id = runners_[id].next_sleeper)
                awake_.push_back(id);
    }

    // When the need was met; else `distant_past`, and the thread will be woken.
    Time await(ThreadId id, const Dependency &need)
    {
        if (need.kind == Dependency::moment) {
            const Column<Time> &times = result_.tracks[need.owner].times;
            if (need.index < times.size())
                return times[need.index];
            runners_[need.owner].sleepers.emplace_back(need.index, id);
            std::ranges::push_heap(runners_[need.owner].sleepers, std::greater());
            return distant_past;
        }
        if (need.kind == Dependency::all_members) {
            Arrivals &arrivals = arrivals_[need.owner];
            if (arrivals.arrived >= trace_.collectives[need.owner].size)
                return arrivals.last_arrival;
            runners_[id].next_sleeper = std::exchange(arrivals.sleeper, id);
            return distant_past;
        }
        const Time end = packets_->end_of(
            {static_cast<RankId>(need.owner), static_cast<OperationId>(need.index)});
        if (end == distant_past)
            packet_sleepers_.at(pair_key(need.owner, static_cast<OperationId>(need.index))) = id;
        return end;
    }

    bool meet_needs(ThreadId id)
    {
        Runner &runner = runners_[id];
        for (; !runner.needs.empty(); runner.needs.pop_back()) {
            const Time met = await(id, runner.needs.back());
            if (met == distant_past)
                return false;
            runner.earliest = std::max(runner.earliest, met + runner.needs.back().delay);
        }
        if (runner.earliest > forever / 2)
            throw std::invalid_argument("the predicted run takes more than 70 years");
        return true;
    }

    void wake_sleepers(ThreadId id)
    {
        auto &sleepers = runners_[id].sleepers;
        while (!sleepers.empty() && sleepers.front().first < result_.tracks[id].times.size()) {
            awake_.push_back(sleepers.front().second);
            std::ranges::pop_heap(sleepers, std::greater());
            sleepers.pop_back();
        }
    }

    void wake_for(OperationRef ref)
    {
        if (const ThreadId id = packet_sleepers_.take(pair_key(ref.rank, ref.operation), none);
            id != none)
            awake_.push_back(id);
    }

    void note_sleepers()
    {
        const StopKind kind = result_.stops.empty() ? StopKind::circle : StopKind::stopped_peer;
        std::ranges::sort(result_.stops, {}, [&](const Stop &stop) {
            return std::pair(enter_of(trace_, stop.call), stop.call.thread);
        });
        for (ThreadId id = 0; id < runners_.size(); ++id) {
            const Runner &runner = runners_[id];
            if (runner.needs.empty() || runner.stage == Stage::stopped)
                continue;
            const Dependency &need = runner.needs.back();
            const CallId call = runner.stage == Stage::unborn        ? CallId(0)
                                : runner.stage == Stage::before_call ? runner.first_overlapping
                                                                     : runner.step.call.call;
            result_.stops.push_back(
                {{id, call},
                 kind,
                 need.kind == Dependency::moment ? trace_.threads[need.owner].rank : no_rank});
        }
    }

    void tell_progress()
    {
        if (++ticks_ % (1 << 16) == 0 && progress_ &&
            !progress_("Replaying",
                       static_cast<double>(result_.calls) / static_cast<double>(total_calls_ + 1)))
            throw Cancelled();
    }

    const Trace &trace_;
    const Progress &progress_;
    Needs needs_;
    std::unique_ptr<Packets> packets_;
    std::vector<Runner> runners_;
    Scratch<Arrivals> arrivals_;
    std::vector<bool> is_overlapped_;
    FlatMap<std::uint64_t, ThreadId> packet_sleepers_;
    std::deque<ThreadId> awake_;
    std::uint64_t total_calls_ = 0;
    std::uint64_t ticks_ = 0;
    Replay result_;
};

} // namespace

Replay find_times(const Trace &trace, const Protocol &protocol, const WhatIf &what_if,
                  const Progress &progress)
{
    return Engine(trace, protocol, what_if, progress).run();
}

} // namespace tlog

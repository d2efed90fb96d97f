// Simulates runs with samples, whose true times are known.
#pragma once

#include "analysis/assessment/assessment.h"
#include "tests/analysis/support.h"

#include <map>
#include <sstream>

namespace tlog::test
{

constexpr Time us = 1'000, ms = 1'000'000, tick = 4 * ms;

// A call path such as "main step hot". Capitals mark a library's functions; "preempted" and
// "blocked" stand for time without a core.
struct Work {
    std::string path;
    Time length;
    std::string meanwhile{}; // the path that another thread of the rank runs
};
using Step = std::function<std::vector<Work>(int rank, int step)>;

// Each step ends in a barrier. Lengths vary by 5 %, and a sample falls on every tick.
class Simulation
{
public:
    Simulation(int ranks, int steps, const Step &work_of, std::uint64_t seed = 1,
               bool as_regions = false, int barriers = 1)
        : random_(seed), samples_(ranks), other_samples_(ranks), readings_(ranks, {CoreReading{}})
    {
        Scene scene(ranks);
        std::vector<Time> now(ranks);
        for (int rank = 0; rank < ranks; ++rank) {
            scene.init(rank);
            phases_.push_back(random_.below(tick));
        }
        for (int step = 0; step < steps; ++step) {
            for (int rank = 0; rank < ranks; ++rank)
                for (const Work &work : work_of(rank, step))
                    run(rank, work, now[rank], as_regions ? &scene[rank] : nullptr);
            const Time end = std::ranges::max(now) + 2 * us;
            for (int rank = 0; rank < ranks; ++rank)
                scene.barrier(rank, {std::exchange(now[rank], end), end}, 30 + step % barriers);
        }
        for (int rank = 0; rank < ranks; ++rank) {
            scene.finalize(rank, now[rank]);
            if (!other_samples_[rank].empty())
                scene.thread(rank, 1);
        }
        trace = scene.load();
        for (Place &place : trace.places)
            place.frame = frame_of("main Solve");
        for (Frame &frame : frames_) {
            frame.site = trace.sites.size();
            trace.sites.push_back({routines_[frame.routine].name + ".c:88", "", 88});
        }
        trace.routines = routines_;
        trace.frames = frames_;
        for (int rank = 0; rank < ranks; ++rank) {
            trace.ranks[rank].why_no_samples.clear();
            const ThreadId thread = trace.ranks[rank].first_thread;
            trace.threads[thread].samples = samples_[rank];
            trace.threads[thread].core_readings = readings_[rank];
            if (!other_samples_[rank].empty())
                trace.threads[thread + 1].samples = other_samples_[rank];
        }
        place_outages(trace);
        figures = assess(trace);

        const WaitingByCause parts = split_waiting(figures.code, figures.causes);
        double by_rows_s = 0;
        for (const CodeRow &row : figures.code.profile.routines)
            by_rows_s += row.caused_wait_s;
        CHECK(by_rows_s + parts.preempted_s + parts.blocked_s + parts.unclear_s + parts.other_s ==
              doctest::Approx(wait_s()).epsilon(1e-6));
    }

    double wait_s() const
    {
        double sum_s = 0;
        for (const RankSummary &rank : figures.summary.ranks)
            sum_s += rank.time[State::waiting];
        return sum_s;
    }

    CodeRow row(const std::string &name) const
    {
        for (const CodeRow &row : figures.code.profile.routines)
            if (figures.code.map->routines()[row.routine].name == name)
                return row;
        return {};
    }

    const Finding &first() const { return figures.findings.at(0); }

    bool says(const std::string &words) const
    {
        return std::ranges::any_of(first().evidence, [&](const std::string &sentence) {
            return sentence.find(words) != std::string::npos;
        });
    }

    Trace trace;
    Assessment figures;
    std::map<std::pair<int, std::string>, double> true_s; // by rank and path

private:
    FrameId frame_of(const std::string &path)
    {
        FrameId caller = none;
        std::istringstream names(path);
        for (std::string name; names >> name;) {
            auto routine = std::ranges::find(routines_, name, &Routine::name);
            if (routine == routines_.end())
                routine = routines_.insert(
                    routine, {name, name == "Exp" ? "libm.so.6" : "program", name[0] >= 'a', name});
            const RoutineId id = routine - routines_.begin();
            auto frame = std::ranges::find_if(frames_, [&](const Frame &other) {
                return other.caller == caller && other.routine == id;
            });
            if (frame == frames_.end())
                frame = frames_.insert(frame, {caller, id});
            caller = frame - frames_.begin();
        }
        return caller;
    }

    void run(int rank, const Work &work, Time &now, ThreadWriter *regions)
    {
        const Time length = work.length * (950 + random_.below(101)) / 1000;
        const Time begin = std::exchange(now, now + length);
        true_s[{rank, work.path}] += seconds(length);
        if (work.path == "preempted" || work.path == "blocked") {
            CoreReading &reading = readings_[rank].emplace_back();
            reading.time = now;
            (work.path == "blocked" ? reading.blocked : reading.preempted) = length;
        } else if (regions) {
            regions->enter("step", begin).enter(work.path, begin).leave(now).leave(now);
        } else {
            sample(samples_[rank], work.path, {begin, now}, phases_[rank]);
        }
        if (!work.meanwhile.empty())
            sample(other_samples_[rank], work.meanwhile, {begin, now}, phases_[rank]);
    }

    void sample(Column<Sample> &samples, const std::string &path, Interval period, Time phase)
    {
        for (Time time = period.begin + tick - (period.begin + phase) % tick; time < period.end;
             time += tick)
            samples.push_back({time, tick, frame_of(path)});
    }

    Random random_;
    std::vector<Time> phases_;
    std::vector<Routine> routines_;
    std::vector<Frame> frames_;
    std::vector<Column<Sample>> samples_;
    std::vector<Column<Sample>> other_samples_;
    std::vector<Column<CoreReading>> readings_;
};

} // namespace tlog::test

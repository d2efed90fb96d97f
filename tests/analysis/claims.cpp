// What a finding may claim, on traces whose every time is known.
#include "analysis/measure/tracer_cost.h"
#include "tests/analysis/support.h"

#include "analysis/assessment/assessment.h"
#include "analysis/findings/detectors.h"
#include "analysis/measure/outages.h"
#include "analysis/measure/polls.h"
#include "analysis/measure/waits.h"

#include <algorithm>

namespace tlog::test
{
namespace
{

constexpr Time us = 1'000, ms = 1'000'000;

bool has(const std::string &text, const std::string &words)
{
    return text.find(words) != std::string::npos;
}

bool says(const Finding &finding, const std::string &words)
{
    return has(finding.text, words) ||
           std::ranges::any_of(finding.evidence, [&](auto &line) { return has(line, words); });
}

Finding only_finding(const Trace &trace)
{
    const std::vector<Finding> findings = assess(trace).findings;
    REQUIRE(findings.size() == 1);
    return findings.front();
}

// Two ranks compute work(rank, step), and then meet in calls that take no time of their own.
// With `two_exits`, rank 1 leaves the work through a send, and rank 0 through a receive.
Trace steps(int count, const std::function<Time(int, int)> &work, bool two_exits = false)
{
    Scene scene(2);
    Time now = 0;
    for (const int rank : {0, 1})
        scene.init(rank);
    for (int step = 0; step < count; ++step) {
        const Time ends[] = {now + work(0, step), now + work(1, step)};
        now = std::max(ends[0], ends[1]);
        if (two_exits) {
            scene.receive(0, 1, {ends[0], now}, 10);
            scene.send(1, 0, {ends[1], ends[1]}, 11);
        }
        scene.barrier(0, {two_exits ? now : ends[0], now}, 12);
        scene.barrier(1, {ends[1], now}, 12);
    }
    for (const int rank : {0, 1})
        scene.finalize(rank, now);
    return scene.load();
}

// Rank 0 polls for a message that rank 1 sends at 100 ms.
Trace polled(const std::function<void(ThreadWriter &)> &poll)
{
    Scene scene(2);
    scene[0].enter("MPI_Irecv", 0).start_receive(7).leave(0);
    poll(scene[0]);
    scene[0].enter("MPI_Test", 100 * ms).end_receive(7, 1, 0, 8).leave(100 * ms);
    scene.init(1);
    scene.send(1, 0, {100 * ms, 100 * ms});
    return scene.load();
}

// Exchanges of empty messages that are waited for at once; each takes transfer(step).
Trace exchanges(const std::function<Time(int)> &transfer)
{
    Scene scene(2);
    for (const int rank : {0, 1}) {
        Time now = 0;
        for (int step = 0; step < 100; ++step) {
            scene[rank].enter("MPI_Irecv", now, 1).start_receive(1).leave(now);
            scene[rank].enter("MPI_Isend", now, 2).start_send(2, 1 - rank, 0, 0).leave(now);
            scene[rank].enter("MPI_Waitall", now, 3);
            now += transfer(step);
            scene[rank].at(now).end_receive(1, 1 - rank, 0, 0).end_send(2).leave(now);
            now += 10 * ms;
        }
    }
    return scene.load();
}

} // namespace

TEST_CASE("ranks that leave the same code through different calls are compared in that code")
{
    const Finding finding = only_finding(steps(
        100, [](int rank, int) { return rank ? 12 * ms : 10 * ms; }, true));
    CHECK(finding.kind == FindingKind::slow_rank);
    CHECK(finding.rank == 1);
    CHECK(ns(finding.cost_s) == 200 * ms);
    CHECK(says(finding, "1.20 times"));
    CHECK(has(finding.remedy, "from rank 1 to rank 0"));
}

TEST_CASE("equal ranks that take turns at being late through different calls have no slow rank")
{
    const auto work = [](int rank, int step) { return rank == step % 2 ? 13 * ms : 10 * ms; };
    CHECK(assess(steps(100, work, true)).findings.empty());
}

TEST_CASE("a rank that finishes last is slow, though nobody waits for it")
{
    Scene scene(3);
    for (const int rank : {0, 1, 2}) {
        scene.init(rank);
        scene.finalize(rank, rank == 1 ? 1200 * ms : 300 * ms);
    }
    const Trace trace = scene.load();
    const Assessment figures = assess(trace);
    CHECK(ns(figures.summary.ranks[0].finished_early_s) == 900 * ms);
    CHECK(figures.summary.ranks[1].finished_early_s == 0);
    CHECK(figures.summary.ranks[0].time[State::waiting] == 0);
    CHECK(figures.causes.caused_wait_s[1] == 0);
    const Finding finding = only_finding(trace);
    CHECK(finding.rank == 1);
    CHECK(ns(finding.cost_s) == 1800 * ms);
    CHECK(finding.share == doctest::Approx(0.5));
    CHECK(says(finding, "4.00 times"));
    CHECK(says(finding, "only once"));
    CHECK(ns(summarize(trace, {{0, 500 * ms}, {}, none}).ranks[0].finished_early_s) == 200 * ms);
}

TEST_CASE("a rank whose trace is cut short has not finished early")
{
    Scene scene(2, "killed");
    scene.init(0);
    scene.send(0, 1, {ms, ms});
    scene.init(1);
    scene.receive(1, 0, {90 * ms, 90 * ms});
    CHECK(summarize(scene.load()).ranks[0].finished_early_s == 0);
}

TEST_CASE("a slow rank's cost is the waiting of the tables, whatever its number of threads")
{
    Scene scene(2);
    for (const int rank : {0, 1}) {
        scene.init(rank);
        scene.barrier(rank, {rank * 600 * ms, 600 * ms});
        scene.finalize(rank, 600 * ms);
    }
    for (const int number : {1, 2})
        scene.thread(1, number).enter("work", 0).leave(600 * ms);
    const Finding finding = only_finding(scene.load());
    CHECK(ns(finding.cost_s) == 600 * ms);
    CHECK(!says(finding, "mean over all threads"));
}

TEST_CASE("one or two stalls are told as such, and a habit is not")
{
    for (const int stalls : {1, 2}) {
        const Finding finding = only_finding(steps(200, [&](int rank, int step) {
            const bool stalled = rank == 1 && step % 50 == 49 && step < 50 * stalls;
            return stalled ? 101 * ms : ms;
        }));
        CHECK(ns(finding.cost_s) == stalls * 100 * ms);
        CHECK(says(finding, stalls == 1 ? "one of 199 instances" : "two of 199 instances"));
        CHECK(!has(finding.remedy, "Move work"));
    }
    for (const int count : {4, 200}) {
        const Finding finding =
            only_finding(steps(count, [](int rank, int) { return (1 + rank) * 20 * ms; }));
        CHECK(!says(finding, "instances"));
        CHECK(has(finding.remedy, "Move work"));
    }
}

TEST_CASE("instances are counted within the selected time")
{
    const Trace habit = steps(100, [](int rank, int) { return (1 + rank) * 50 * ms; });
    for (const int count : {1, 2, 5}) {
        const Interval range{1001 * ms, (999 + 100 * count) * ms};
        const Finding finding = assess(habit, {range, {}, none}).findings.at(0);
        CHECK(has(finding.remedy, "Move work"));
        CHECK(says(finding, "of this code's 99 instances") == (count <= 2));
        CHECK(!says(finding, "runs only"));
    }
    const Trace stall =
        steps(200, [](int rank, int step) { return rank == 1 && step == 49 ? 101 * ms : ms; });
    const Interval range{40 * ms + 500 * us, 159 * ms + 500 * us};
    CHECK(says(assess(stall, {range, {}, none}).findings.at(0), "one of 20 instances"));
}

TEST_CASE("an uneven start-up is the program's own")
{
    const Finding finding = only_finding(
        steps(200, [](int rank, int step) { return rank == 1 && step == 0 ? 101 * ms : ms; }));
    CHECK(says(finding, "only once"));
    CHECK(has(finding.remedy, "Move work"));
}

TEST_CASE("a worker that stalls once does not make its region uneven")
{
    Scene scene(1, "");
    scene.init(0);
    Time now = 0;
    for (int step = 0; step < 50; ++step) {
        const Time end = now + (step == 20 ? 101 * ms : ms);
        scene[0].at(now).write(OTF2_EvtWriter_ThreadFork, OTF2_PARADIGM_OPENMP, 2);
        for (const int number : {0, 1}) {
            ThreadWriter &thread = scene.thread(0, number);
            thread.at(now).write(OTF2_EvtWriter_ThreadTeamBegin, 0).enter("team", now);
            thread.enter("!$omp barrier", number == 0 ? now + ms : end).leave(end).leave(end);
            thread.write(OTF2_EvtWriter_ThreadTeamEnd, 0);
        }
        scene[0].write(OTF2_EvtWriter_ThreadJoin, OTF2_PARADIGM_OPENMP);
        now = end;
    }
    scene.finalize(0, now);
    const Finding finding = only_finding(scene.load());
    CHECK(finding.kind == FindingKind::thread_imbalance);
    CHECK(says(finding, "one of 50 instances"));
    CHECK(!has(finding.remedy, "schedule"));
}

TEST_CASE("a stall in a call makes no pattern")
{
    CHECK(assess(exchanges([](int step) { return step == 50 ? 100 * ms : us; })).findings.empty());
}

TEST_CASE("no more can be hidden than the exchanges take alone")
{
    // Every fourth exchange is held up, so the typical one shows what they need.
    const Trace trace = exchanges([](int step) { return step % 4 == 0 ? 8 * ms : 4 * us; });
    CHECK(assess(trace).findings.empty());
}

TEST_CASE("the advice on progress threads is that of the run's MPI")
{
    Trace trace = steps(1, [](int, int) { return ms; });
    for (const char *library : {"Open MPI v4.1.4", ""}) {
        trace.run.mpi_library = library;
        CHECK(!has(advice_on_progress_thread(trace, 0), "ASYNC_PROGRESS"));
    }
    trace.run.mpi_library = "MPICH Version: 4.0.2";
    CHECK(has(advice_on_progress_thread(trace, 0), "MPIR_CVAR_ASYNC_PROGRESS"));
}

TEST_CASE("an inefficient run without findings says where its time goes")
{
    Scene scene(2);
    for (const int rank : {0, 1}) {
        scene.init(rank);
        for (Time now = 0; now < 100 * ms; now += 10 * ms)
            scene.barrier(rank, {now + 4 * ms, now + 10 * ms}, 5);
        scene.finalize(rank, 100 * ms);
    }
    Trace trace = scene.load();
    const Assessment figures = assess(trace);
    CHECK(figures.findings.empty());
    REQUIRE(figures.losses.size() == 1);
    CHECK(has(figures.losses[0], "60 % of the time is in MPI"));
    CHECK(has(figures.losses[0], "MPI_Barrier"));
    CHECK(assess(steps(10, [](int, int) { return ms; })).losses.empty());

    for (Time end = 10 * ms; end <= 100 * ms; end += 10 * ms)
        for (Thread &thread : trace.threads)
            thread.core_readings.push_back({end, 2 * ms, 0, 2 * ms, 0});
    place_outages(trace);
    CHECK(std::ranges::count_if(assess(trace).losses,
                                [](auto &loss) { return has(loss, "no core"); }) == 1);
}

TEST_CASE("a tracer that stalls is not cured by recording less")
{
    const auto warning = [](Time flush) {
        Trace trace = steps(10, [](int, int) { return 100 * ms; });
        trace.ranks[0].overhead = 80 * ms;
        trace.threads[0].interludes.push_back({10 * ms, 10 * ms + flush, State::tracer});
        warn_of_tracer_cost(trace);
        return trace.warnings.at(0);
    };
    CHECK(has(warning(70 * ms), "--local-dir"));
    CHECK_FALSE(has(warning(70 * ms), "MPI_Pcontrol"));
    CHECK(has(warning(ms), "MPI_Pcontrol"));
}

TEST_CASE("gaps between folded polls are computing if they are longer than an empty loop's")
{
    const auto with_polls = [](std::uint64_t count) {
        return polled([=](ThreadWriter &thread) {
            thread.enter("MPI_Test", 0).test(7).with_polls(count, 15 * ms).leave(100 * ms);
        });
    };
    const Trace working = with_polls(170'000), spinning = with_polls(2'000'000);
    CHECK(time_in(working, 0, State::computing) == 85 * ms);
    CHECK(time_in(working, 0, State::transfer) == 15 * ms);
    CHECK(ns(row_of(working, "MPI_Test").time_s) == 15 * ms);
    CHECK(row_of(working, "MPI_Test").longest_s < 1e-6);
    CHECK(time_in(spinning, 0, State::waiting) == 100 * ms);
}

TEST_CASE("a gap between polls is waiting if the thread sleeps in it")
{
    const auto each_ms = [](ThreadWriter &thread) {
        for (Time now = 0; now < 100 * ms; now += ms)
            thread.enter("MPI_Test", now).test(7).with_polls(1, 0).leave(now);
    };
    Trace trace = polled(each_ms);
    CHECK(time_in(trace, 0, State::computing) == 100 * ms);
    CHECK(warns(trace, "does not tell when threads slept"));

    // It works for 40 ms, and then has nothing left to do.
    for (Time now = 40 * ms; now < 100 * ms; now += ms)
        trace.threads[0].outages.push_back({now, now + ms, 0, 950 * us, false});
    classify_poll_gaps(trace);
    measure_late_arrivals(trace);
    CHECK(time_in(trace, 0, State::waiting) >= 55 * ms);
    CHECK(time_in(trace, 0, State::waiting) <= 65 * ms);
    CHECK(row_of(trace, "MPI_Test").polling_s < 0.005);
    check_invariants(trace);
}

TEST_CASE("a thread that is blocked while another sleeps between polls is idle")
{
    Scene scene(1);
    scene.init(0);
    scene.finalize(0, 100 * ms);
    for (Time now = 0; now <= 100 * ms; now += ms)
        scene.thread(0, 1).enter("MPI_Iprobe", now).with_polls(1, 0).leave(now);
    Trace trace = scene.load();
    trace.threads[0].outages = {{0, 100 * ms, 0, 99 * ms, false}};
    for (Time now = 0; now < 100 * ms; now += ms)
        trace.threads[1].outages.push_back({now, now + ms, 0, 950 * us, false});
    classify_poll_gaps(trace);
    CHECK(time_in(trace, 0, State::computing) == 0);
    CHECK(time_in(trace, 0, State::idle) == 50 * ms);
}

TEST_CASE("a cycle of waits has no single cause")
{
    Scene scene(4, "killed");
    for (const int rank : {0, 1, 2, 3}) {
        scene.init(rank);
        // Ranks 2 and 3 only wait behind rank 0.
        scene[rank].enter("MPI_Recv", rank * ms).with_envelope(rank == 0 ? 1 : 0, 0);
        scene[rank].with_number("tlog:unfinished", OTF2_TYPE_UINT8, 1).leave(1000 * ms);
    }
    const std::vector<double> caused_s = find_causes(scene.load()).caused_wait_s;
    CHECK(caused_s[0] == doctest::Approx(2).epsilon(0.01));
    CHECK(caused_s[1] == doctest::Approx(2).epsilon(0.01));
}

TEST_CASE("in a running job, a rank outside MPI computes up to the present")
{
    const auto opened_at = [](Time present) {
        Scene scene(2, "running");
        for (const int rank : {0, 1}) {
            scene.init(rank);
            scene.barrier(rank, {(1 + 2 * rank) * 1000 * ms, 3000 * ms}, 5);
        }
        scene[0].enter("MPI_Barrier", 4000 * ms, 5).begin_collective().with_envelope(-1, 0);
        scene[0].with_number("tlog:operation", OTF2_TYPE_UINT8, OTF2_COLLECTIVE_OP_BARRIER);
        scene[0].with_number("tlog:unfinished", OTF2_TYPE_UINT8, 1).leave(present);
        return scene.load();
    };
    const Trace trace = opened_at(5500 * ms);
    CHECK(time_in(trace, 1, State::computing) == 5500 * ms);
    const Finding finding = only_finding(trace);
    CHECK(finding.kind == FindingKind::slow_rank);
    CHECK(says(finding, "3.00 times"));
    CHECK(ns(find_causes(trace).caused_wait_s[1]) == 3500 * ms);
    CHECK(assess(opened_at(9000 * ms)).findings.front().kind == FindingKind::missing_rank);
}

TEST_CASE("no instance of a function is longer than its total")
{
    Scene scene(1, "");
    scene[0].enter("solve", 0).at(100).write(OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_OFF);
    scene[0].at(900).write(OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_ON).leave(1000);
    const Trace trace = scene.load();
    CHECK(ns(row_of(trace, "solve").time_s) == 200);
    CHECK(ns(row_of(trace, "solve").longest_s) == 200);
    CHECK(ns(row_of(trace, "solve", {{0, 50}, {}, none}).longest_s) == 50);
}

} // namespace tlog::test

// What threads hide and why they idle, in traces whose answers can be worked out by hand.
#include "analysis/measure/threads.h"
#include "analysis/assessment/assessment.h"
#include "analysis/code/code_map.h"
#include "analysis/measure/outages.h"
#include "analysis/model/outages.h"
#include "tests/analysis/support.h"

namespace tlog::test
{
namespace
{

ThreadWriter &begin_team(ThreadWriter &thread, Time time)
{
    return thread.at(time).write(OTF2_EvtWriter_ThreadTeamBegin, 0).enter("team", time);
}

ThreadWriter &end_team(ThreadWriter &thread, Time time)
{
    return thread.leave(time).write(OTF2_EvtWriter_ThreadTeamEnd, 0);
}

// time      0   100  200  400   800 1000   1500 1700  2000
// thread 0  ....[....==========____].......=====......
// thread 1  ____[........]____________________________
// thread 2  ____[..................]__________________
Trace three_threads()
{
    Scene scene(1);
    scene.init(0);
    scene[0].enter("solve", 0).at(100).write(OTF2_EvtWriter_ThreadFork, OTF2_PARADIGM_OPENMP, 3);
    begin_team(scene[0], 100).enter("MPI_Pack", 200).leave(800);
    scene[0].enter("!$omp barrier", 800).leave(1000);
    end_team(scene[0], 1000).write(OTF2_EvtWriter_ThreadJoin, OTF2_PARADIGM_OPENMP);
    scene[0].leave(1000).enter("MPI_Pack", 1500).leave(1700);
    scene.finalize(0, 2000);
    end_team(begin_team(scene.thread(0, 1), 100), 400).enter("tlog flush", 2000).leave(2000);
    end_team(begin_team(scene.thread(0, 2), 100), 1000);
    return scene.load();
}

} // namespace

TEST_CASE("a thread that idles for its team is held up by the team's code and preemption")
{
    Trace trace = three_threads();
    trace.threads[2].core_readings = {{100, 0, 0}, {1000, 150, 0}};
    for (Time time = 110; time < 1000; time += 20)
        trace.threads[2].samples.push_back({time, 20, none});
    place_outages(trace);
    CHECK(preempted_in(trace.threads[0], {800, 1000}) == 150);
    CHECK(ns(3 * core_use_of(trace, {}, 0)->preempted_s) == 150);
    const CodeMap map(trace);
    CHECK(map.stays(0).empty());
    CHECK(map.team_stays(0).size() == 10);
}

TEST_CASE("a rank that idles without a team is not slow")
{
    constexpr Time ms = 1'000'000;
    constexpr Time arrivals[] = {990 * ms, 1000 * ms, 10 * ms};
    Scene scene(3);
    for (int rank = 0; rank < 3; rank++) {
        scene.init(rank);
        scene.barrier(rank, {arrivals[rank], 1001 * ms}, 1);
        scene.finalize(rank, 1001 * ms);
    }
    Trace trace = scene.load();
    CHECK(assess(trace).findings.at(0).title == "Ranks 0-1 make the others wait");
    trace.threads[0].interludes.push_back({5 * ms, 985 * ms, State::idle});
    CHECK(assess(trace).findings.at(0).title == "Rank 1 makes the others wait");
}

TEST_CASE("a rank's threads hide, and idle for three reasons")
{
    const Threads threads = measure_threads(three_threads());
    const ThreadUse &use = threads.ranks[0].use;
    CHECK(ns(3 * threads.ranks[0].hidden_s.value_or(0)) == 200 + 600);
    CHECK(ns(use.transfer_s) == 600 + 200);
    CHECK(ns(3 * use.imbalance_s) == 200 + 600);
    CHECK(ns(3 * use.serial_s) == 2 * (100 + 500 + 300));
    CHECK(ns(3 * use.idle_in_mpi_s) == 2 * 200);
    CHECK(threads.longest_serial.interval == Interval{1000, 1500});
    CHECK(threads.longest_in_mpi.interval == Interval{1500, 1700});
    CHECK(ns(threads.threads[1].time[State::idle]) == 2000 - 300);

    REQUIRE(threads.regions.size() == 1);
    const ParallelRow &region = threads.regions[0];
    CHECK(region.threads == 3);
    CHECK(ns(region.use.time_s) == 900);
    CHECK(ns(3 * region.use.estimate_s) == (100 + 300 + 900) + 600);
}

TEST_CASE("a brief helper and a slow fork are neither serial code nor imbalance")
{
    Scene scene(1);
    scene.init(0);
    scene[0].at(100).write(OTF2_EvtWriter_ThreadFork, OTF2_PARADIGM_OPENMP, 2);
    end_team(begin_team(scene[0], 300), 1000)
        .write(OTF2_EvtWriter_ThreadJoin, OTF2_PARADIGM_OPENMP);
    scene.finalize(0, 1000);
    end_team(begin_team(scene.thread(0, 1), 300), 1000);
    scene.thread(0, 2).enter("MPI_Pack", 500).leave(510);
    const ThreadUse use = measure_threads(scene.load()).ranks[0].use;
    CHECK(ns(3 * use.serial_s) == 100);
    CHECK(ns(3 * use.imbalance_s) == 0);
    CHECK(ns(3 * use.all_idle_s) == 2 * 200);
    CHECK(ns(3 * use.absent_s) == 1000 - 10);
}

TEST_CASE("a selection clips what threads hide, and a region covers its workers")
{
    const Trace trace = three_threads();
    CHECK(ns(3 * measure_threads(trace, {{300, 500}, {}}).ranks[0].use.hidden_s) == 100 + 200);

    const FunctionId solve = row_of(trace, "solve").function;
    const Summary summary = summarize(trace, {{distant_past, forever}, {}, solve});
    CHECK(ns(summary.runtime_s) == 1000);
    CHECK(ns(3 * summary.ranks[0].time[State::computing]) == 200 + 300 + 900);
    CHECK(ns(row_of(trace, "solve").time_s) == 1000);
    CHECK(summarize(trace).regions.front().function == solve);
    CHECK(ns(3 * summarize(trace).regions.front().mean_compute_s) == (200 + 300 + 900) / 3 * 3);
}

TEST_CASE("two transfers at once hide a thread's computing once, and waiting hides nothing")
{
    Scene scene(2);
    scene.init(0);
    scene[0].enter("MPI_Pack", 0).leave(300);
    scene.receive(0, 1, {300, 900});
    scene.finalize(0, 900);
    scene.thread(0, 1).enter("MPI_Pack", 0).leave(300);
    scene.thread(0, 2).enter("work", 0).leave(900);
    scene.init(1);
    scene.send(1, 0, {900, 900});
    scene.finalize(1, 900);
    const Threads threads = measure_threads(scene.load());
    CHECK(ns(threads.ranks[0].hidden_s.value_or(0)) == 300 / 3);
    CHECK(threads.ranks[1].hidden_s == 0.0);
    CHECK(threads.threads.size() == 3);
}

} // namespace tlog::test

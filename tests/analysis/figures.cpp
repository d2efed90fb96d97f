#include "tests/analysis/support.h"

#include "analysis/events.h"
#include "analysis/measure/critical_path.h"
#include "analysis/measure/messages.h"

#include <utility>

namespace tlog::test
{
namespace
{

// Rank 0 computes 100 too long, and the delay runs down a chain. Rank 1 adds `extra` of its own.
Trace chain(Time transfer, Time extra)
{
    Scene scene(3);
    for (int rank = 0; rank < 3; ++rank)
        scene[rank].enter("MPI_Init", 0, 1).leave(0);
    scene.send(0, 1, {110, 110 + transfer}, 2);
    scene.receive(1, 0, {10, 110 + transfer}, 3);
    const Time forwarded = 110 + transfer + extra;
    scene.send(1, 2, {forwarded, forwarded + transfer}, 4);
    scene.receive(2, 1, {10, forwarded + transfer}, 5);
    scene.finalize(2, 500);
    return scene.load();
}

// In each of two steps one rank computes for 300 and the other for 100, and a barrier takes 100.
Trace seesaw()
{
    Scene scene(2);
    for (int rank = 0; rank < 2; ++rank) {
        scene[rank].enter("MPI_Init", 0).leave(1000);
        for (int step = 0; step < 2; ++step) {
            const Time begin = 1000 + 400 * step;
            scene[rank].enter(step == 0 ? "first" : "second", begin);
            scene.barrier(rank, {begin + (rank == step ? 300 : 100), begin + 400}, 7 + step);
            scene[rank].leave(begin + 400);
        }
        scene[rank].enter("MPI_Finalize", 1800).leave(5000);
    }
    return scene.load();
}

} // namespace

TEST_CASE("a wait passes on to its first cause")
{
    const Trace trace = chain(0, 0);
    const Causes causes = find_causes(trace);
    REQUIRE(causes.causes.size() == 1);
    const Cause &cause = causes.causes[0];
    CHECK(cause.rank == 0);
    CHECK(ns(cause.cost_s) == 200);
    CHECK(site_label(trace, cause.after) == "app.c:1");
    CHECK(site_label(trace, cause.before) == "app.c:2");
    CHECK(cause.worst_stretch == Interval{0, 110});
    CHECK(ns(find_causes(trace, {{distant_past, forever}, {2}}).caused_wait_s[0]) == 100);
}

TEST_CASE("excess computing and transfer stay with the rank that had them")
{
    const Causes causes = find_causes(chain(5, 40));
    CHECK(ns(causes.caused_wait_s[0]) == 200);
    REQUIRE(causes.causes.size() == 3);
    CHECK(causes.causes[1].kind == CauseKind::computing);
    CHECK(ns(causes.causes[1].cost_s) == 40);
    CHECK(causes.causes[2].kind == CauseKind::transfer);
    CHECK(ns(causes.causes[2].cost_s) == 5);
}

TEST_CASE("the stretch with the excess is blamed, not the longest or the last")
{
    Scene scene(2);
    scene.set_property(1, "tlog:clock_error", 50);
    for (int rank = 0; rank < 2; ++rank) {
        const Time delay = rank * Time{30};
        scene[rank].enter("MPI_Init", 0, 1).leave(0);
        scene[rank].enter("MPI_Comm_rank", 10 + delay, 2).leave(10 + delay);
        scene.barrier(rank, {1000 + delay, 1100}, 3);
    }
    const Trace trace = scene.load();
    const Causes causes = find_causes(trace);
    REQUIRE(causes.causes.size() == 1);
    CHECK(site_label(trace, causes.causes[0].before) == "app.c:2");
    CHECK(ns(causes.causes[0].below_clock_error_s) == 30);
}

TEST_CASE("a late start is unexplained")
{
    Scene scene(2);
    for (int rank = 0; rank < 2; ++rank) {
        scene[rank].enter("MPI_Init", 0).leave(rank * Time{100});
        scene.barrier(rank, {rank * 100 + 10, 200});
    }
    const Cause cause = find_causes(scene.load()).causes.at(0);
    CHECK(cause.kind == CauseKind::unexplained);
    CHECK(ns(cause.cost_s) == 100);
}

TEST_CASE("the critical path shows imbalance that the totals hide")
{
    const Trace trace = seesaw();
    const Summary summary = summarize(trace, {}, 2);
    const Efficiency whole = summary.efficiency.value_or(Efficiency{});
    CHECK(ns(summary.runtime_s) == 800);
    CHECK(whole.load_balance == doctest::Approx(1));
    CHECK(whole.communication == doctest::Approx(0.5));
    REQUIRE(summary.over_time.size() == 2);
    REQUIRE(summary.regions.size() == 2);
    for (const auto &part : {summary.over_time[1].efficiency, summary.regions[0].efficiency}) {
        CHECK(part.value_or(Efficiency{}).load_balance == doctest::Approx(2.0 / 3));
        CHECK(part.value_or(Efficiency{}).parallel == doctest::Approx(0.5));
    }
    const CriticalPath path = find_critical_path(trace, {}, 400e-9);
    CHECK(ns(path.compute_s) == 600);
    CHECK(ns(path.imbalance_s) == 200);
    CHECK(ns(path.by_rank_s[1]) == 400);
}

TEST_CASE("a selection clips times and counts calls by their entry")
{
    const Trace trace = seesaw();
    const Selection second{{distant_past, forever}, {}, find_region(trace, "second")};
    check_invariants(trace, second);
    CHECK(ns(summarize(trace, second).runtime_s) == 400);
    CHECK(ns(find_causes(trace, second).caused_wait_s[1]) == 200);
    CHECK(ns(find_causes(trace, second).caused_wait_s[0]) == 0);
    const ProfileRow barrier = row_of(trace, "MPI_Barrier", {{1200, 1350}, {}});
    CHECK(barrier.calls == 1);
    CHECK(ns(barrier.time_s) == 200);
    CHECK(ns(barrier.wait_s) == 100);
    CHECK(ns(row_of(trace, "MPI_Finalize").time_s) == 6400);
    CHECK_FALSE(summarize(trace, {{9000, 9999}, {}}).efficiency);
}

TEST_CASE("a recursive region counts its time once, and idle threads do not compute")
{
    Scene scene(1, "");
    scene[0].enter("solve", 0).enter("solve", 100).leave(300).leave(1000);
    scene.thread(0, 1).enter("loop", 200).enter("!$omp barrier", 500).leave(600).leave(600);
    const Trace trace = scene.load();
    CHECK(row_of(trace, "solve").calls == 2);
    CHECK(ns(row_of(trace, "solve").time_s) == 1000);
    CHECK(time_in(trace, 0, State::computing) == (1000 + 300) / 2);
}

TEST_CASE("messages by pair, size and time")
{
    Scene scene(2);
    scene[0].enter("MPI_Send", 100).send(1, 0, 1000).leave(110);
    scene[0].enter("MPI_Send", 600).send(1, 0, 3).leave(610);
    scene[1].enter("MPI_Recv", 0).at(130).receive(0, 0, 1000).leave(130);
    scene[1].enter("MPI_Irecv", 500).start_receive(1).leave(510);
    scene[1].enter("MPI_Wait", 900).end_receive(1, 0, 0, 3).leave(1000);
    const Messages messages = measure_messages(scene.load(), {}, 2);
    REQUIRE(messages.matrix.size() == 1);
    CHECK(messages.matrix[0].to == 1);
    CHECK(messages.matrix[0].traffic.bytes == 1003);
    CHECK(messages.sizes.front().min_bytes == 2);
    CHECK(messages.sizes.back().max_bytes == 1023);
    CHECK(ns(messages.over_time[0].traffic.mean_latency_s().value_or(0)) == 30);
    CHECK(messages.over_time[0].bytes_per_s() == doctest::Approx(2e9));
    CHECK_FALSE(messages.over_time[1].traffic.mean_latency_s());
}

TEST_CASE("events are listed within a filter, with world ranks")
{
    Scene scene(3);
    const OTF2_CommRef comm = scene.add_communicator({2, 1});
    scene[0].enter("halo", 0).leave(5);
    scene[1]
        .mark("before")
        .enter("halo", 10)
        .enter("MPI_Send", 20, 4)
        .on(comm)
        .send(0, 3, 8)
        .leave(30)
        .leave(40);
    scene.finish();
    std::string listed;
    list_events(scene.path, {{0, 30}, {1}, "halo"}, [&](const Event &event) {
        listed +=
            std::to_string(event.depth) + std::string(event.kind) + " " + std::string(event.name);
        for (const EventField &field : event.fields)
            listed += " " + std::string(field.name) + "=" + field.value;
        listed += ";";
        return true;
    });
    CHECK(listed ==
          "0enter halo;1enter MPI_Send site=app.c:4;2send  comm=#1 peer=2 tag=3 bytes=8;");
}

TEST_CASE("loading reports progress and can be cancelled")
{
    Scene scene(2);
    scene.barrier(0, {0, 10});
    scene.finish();
    double last = -1;
    load_trace(scene.path, [&](const char *, double fraction) {
        return std::exchange(last, fraction) <= fraction;
    });
    CHECK(last == 1);
    CHECK_THROWS_AS(
        load_trace(scene.path, [](const char *, double fraction) { return fraction == 0; }),
        Cancelled);
}

} // namespace tlog::test

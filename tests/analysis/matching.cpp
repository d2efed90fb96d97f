#include "tests/analysis/support.h"

namespace tlog::test
{

TEST_CASE("receives match in the order of posting, whatever the order of completion")
{
    Scene scene(2);
    scene[0].enter("MPI_Irecv", 0).with_envelope(-1, -1).start_receive(1).leave(1);
    scene[0].enter("MPI_Irecv", 2).start_receive(2).leave(3);
    scene[0].enter("MPI_Irecv", 4).with_envelope(1, 0).start_receive(3).leave(5);
    scene[0].enter("MPI_Wait", 6).cancel(2).leave(7);
    scene[0].enter("MPI_Wait", 10).at(210).end_receive(3, 1, 0, 8).leave(210);
    scene[0].enter("MPI_Wait", 220).end_receive(1, 1, 0, 8).leave(230);
    scene.send(1, 0, {100, 101});
    scene.send(1, 0, {200, 201});
    scene.send(1, 0, {300, 301}, 0, 9);
    const Trace trace = scene.load();
    CHECK(time_in(trace, 0, State::waiting) == 190);
    CHECK(trace.ranks[0].operations[0].has(operation_wildcard));
    CHECK(trace.matched_messages == 2);
    CHECK(trace.counters[Counter::unmatched_sends] == 1);
    CHECK(trace.counters[Counter::unmatched_receives] == 0);
    CHECK(warns(trace, "no receive"));
}

TEST_CASE("one thread may end the request that another started")
{
    Scene scene(2);
    scene.init(0);
    scene.thread(0, 1).enter("MPI_Irecv", 100).start_receive(5).leave(110);
    scene.thread(0, 1).enter("MPI_Recv", 400).at(600).receive(1, 0, 8).leave(600);
    scene[0].enter("MPI_Wait", 200).at(320).end_receive(5, 1, 0, 8).leave(320);
    scene[0].enter("MPI_Recv", 700).at(1000).receive(1, 0, 8).leave(1000);
    scene.finalize(0, 1000);
    for (const Time time : {300, 560, 900})
        scene.send(1, 0, {time, time + 1});
    const Trace trace = scene.load();
    CHECK(trace.warnings.empty());
    CHECK(trace.ranks[0].operations.size() == 3);
    CHECK(time_in(trace, 0, State::waiting) == (100 + 160 + 200) / 2);
    CHECK(time_in(trace, 0, State::idle) == 500 / 2);
}

TEST_CASE("what follows a pause still matches")
{
    Scene scene(2);
    scene[0].at(5).with_envelope(1, 0).skipped("tlog:skipped_sends", 2);
    scene[0].with_envelope(-1, -1).skipped("tlog:skipped_collectives", 1'000'000'001);
    scene.send(0, 1, {500, 501});
    scene.barrier(0, {600, 710});
    scene.receive(1, 0, {10, 20});
    scene.receive(1, 0, {30, 40});
    scene.barrier(1, {50, 60});
    scene[1].with_envelope(-1, -1).skipped("tlog:skipped_collectives", 1'000'000'000);
    scene.receive(1, 0, {100, 510});
    scene.barrier(1, {700, 710});
    const Trace trace = scene.load();
    CHECK(trace.warnings.empty());
    CHECK(trace.matched_messages == 1);
    CHECK(time_in(trace, 1, State::waiting) == 400);
    CHECK(time_in(trace, 0, State::waiting) == 100);
}

TEST_CASE("persistent collectives match within their channel, in any order of starting")
{
    Scene scene(2);
    const auto start = [&](int rank, Time time, int channel) {
        scene[rank]
            .enter("MPI_Start", time)
            .with_number("tlog:channel", OTF2_TYPE_UINT32, channel)
            .start_collective(channel)
            .leave(time + 1);
    };
    start(0, 0, 1);
    start(0, 10, 2);
    start(1, 100, 2);
    start(1, 200, 1);
    for (const auto &[rank, time, channel] :
         {std::tuple{0, 20, 2}, {0, 300, 1}, {1, 210, 1}, {1, 500, 2}})
        scene[rank]
            .enter("MPI_Wait", time)
            .at(time + 250)
            .complete_collective(channel, OTF2_COLLECTIVE_OP_ALLREDUCE)
            .leave(time + 250);
    CHECK(time_in(scene.load(), 0, State::waiting) == 80);
}

TEST_CASE("collectives that disagree or lack a member are counted")
{
    Scene scene(2);
    scene.barrier(0, {0, 100});
    scene.barrier(0, {200, 300});
    scene[1].enter("MPI_Bcast", 50).at(100).end_collective(OTF2_COLLECTIVE_OP_BCAST, 1).leave(100);
    const Trace trace = scene.load();
    CHECK(trace.counters[Counter::mismatched_collectives] == 1);
    CHECK(trace.counters[Counter::incomplete_collectives] == 1);
    CHECK(time_in(trace, 0, State::waiting) == 0);
}

TEST_CASE("a message that arrives before it left is repaired, and the warning says by how much")
{
    Scene scene(2);
    scene.set_property(0, "tlog:clock_error", 0);
    scene.set_property(1, "tlog:clock_error", 500);
    scene.send(0, 1, {1000, 1010});
    scene.receive(1, 0, {500, 700});
    scene.finalize(1, 5000);
    const Trace trace = scene.load();
    CHECK(trace.threads[1].calls.leave[0] == 1000);
    CHECK(trace.ranks[1].active.end == 5000);
    CHECK(trace.ranks[1].clock_repair == 300);
    CHECK(trace.counters[Counter::messages_still_before_send] == 0);
    CHECK(warns(trace, "0.300 us"));
}

TEST_CASE("without a final sync, offset and drift come from matched operations")
{
    constexpr int ranks = 4;
    constexpr Time rounds = 200;
    constexpr Time period = 10'000'000;
    constexpr Time delay = 50'000;
    constexpr std::array<double, ranks> drifts{0, 200e-6, -150e-6, 30e-6};
    for (const bool by_messages : {true, false}) {
        for (const char *state : {"killed", ""}) {
            Scene scene(ranks, state);
            const auto seen = [&](int rank, Time begin, Time end) {
                const Time offset = *state ? 0 : rank * Time{3'000'000'000};
                const auto local = [&](Time time) {
                    return offset + time +
                           static_cast<Time>(drifts[rank] * static_cast<double>(time));
                };
                return Interval{local(begin), local(end)};
            };
            for (Time now = 0; now < rounds * period; now += period) {
                for (int rank = 0; rank < ranks; ++rank) {
                    // Each rank in turn comes late, so that every bound is tight at some time.
                    const Time arrival = now + (now / period % ranks == rank ? delay : 0);
                    if (!by_messages) {
                        scene.barrier(rank, seen(rank, arrival, now + delay + 1000));
                        continue;
                    }
                    for (const int peer : {(rank + 1) % ranks, (rank + ranks - 1) % ranks})
                        scene.send(rank, peer, seen(rank, arrival, arrival));
                    scene.receive(rank, (rank + 1) % ranks,
                                  seen(rank, arrival, now + delay + 1000));
                    scene.receive(rank, (rank + ranks - 1) % ranks,
                                  seen(rank, now + delay + 1000, now + delay + 1000));
                }
            }
            const Trace trace = scene.load();
            CHECK(trace.counters[Counter::messages_still_before_send] == 0);
            for (int rank = 1; rank < ranks; ++rank) {
                CAPTURE(rank);
                CHECK(std::abs(trace.threads[rank].span.end - trace.threads[0].span.end) < 1000);
                // Each link adds its latency, and no rank is more than two from rank 0.
                CHECK(trace.ranks[rank].clock_error.value_or(forever) <= 2100);
            }
        }
    }
}

} // namespace tlog::test

#include "tests/analysis/support.h"

#include "analysis/measure/waits.h"

namespace tlog::test
{
namespace
{

constexpr Time us = 1'000;
constexpr Time ms = 1'000'000;

// All ranks start an all-to-all, at 0 or at `late_start`; the last comes back only after 40 ms.
Trace stalled_alltoall(int ranks, Time late_start, bool progress_thread = false)
{
    Scene scene(ranks);
    scene.set_property(ranks - 1, "tlog:progress_thread", progress_thread ? 1 : 0);
    for (int rank = 0; rank < ranks; ++rank) {
        const bool is_late = rank == ranks - 1;
        const Time start = is_late ? late_start : 0;
        scene[rank].enter("MPI_Ialltoall", start, 1).start_collective(1).leave(start + us);
        scene[rank]
            .enter("MPI_Wait", is_late ? 40 * ms : 2 * ms, 2)
            .at(41 * ms)
            .complete_collective(1, OTF2_COLLECTIVE_OP_ALLTOALL, -1, 2 << 20)
            .leave(41 * ms);
    }
    return scene.load();
}

} // namespace

TEST_CASE("a send that ended before its receive was posted did not wait")
{
    Scene scene(2);
    scene.send(0, 1, {0, 50});
    scene.receive(1, 0, {100, 120});
    const Trace trace = scene.load();
    CHECK(time_in(trace, 0, State::transfer) == 50);
    CHECK(time_in(trace, 1, State::transfer) == 20);
}

TEST_CASE("a peer that stays outside MPI is no progress")
{
    for (const int ranks : {2, 40}) {
        const Trace trace = stalled_alltoall(ranks, 0);
        CHECK(waiting(trace, 0, WaitKind::no_progress) == 38 * ms);
        CHECK(time_in(trace, ranks - 1, State::waiting) == 0);
        const Cause cause = find_causes(trace).causes.at(0);
        CHECK(cause.rank == ranks - 1);
        CHECK(site_label(trace, cause.after) == "app.c:1");
        CHECK(site_label(trace, cause.before) == "app.c:2");
        CHECK(ns(cause.no_progress_s) == 38 * ms * (ranks - 1));
    }
    CHECK(time_in(stalled_alltoall(2, 0, true), 0, State::waiting) == 0);
}

TEST_CASE("a late arrival takes precedence over no progress")
{
    const Trace trace = stalled_alltoall(2, 10 * ms);
    CHECK(waiting(trace, 0, WaitKind::all_members) == 8 * ms);
    CHECK(waiting(trace, 0, WaitKind::no_progress) == 30 * ms);
    CHECK(waiting_in(trace.threads[0], 1) == 38 * ms);
}

TEST_CASE("a call that keeps to its reference does not lack progress")
{
    for (const auto &[reference, expected] : {std::pair{20 * ms, Time{0}}, {ms, 38 * ms}}) {
        Trace trace = stalled_alltoall(2, 0);
        measure_late_arrivals(trace);
        measure_missing_progress(
            trace, [time = reference](ThreadId) { return [time](CallId) { return time; }; });
        CHECK(time_in(trace, 0, State::waiting) == expected);
    }
}

TEST_CASE("a spin of tests waits as one call, and tests between work do not")
{
    Scene scene(2);
    scene[0].enter("MPI_Irecv", 0).start_receive(7).leave(us);
    scene[0].enter("MPI_Test", 100 * us).test(7).with_polls(1, 0).leave(101 * us);
    scene[0].enter("MPI_Test", 2000 * us).test(7).with_polls(10000, 600 * us).leave(3000 * us);
    // An interrupt.
    scene[0].enter("MPI_Test", 3010 * us).test(7).with_polls(10000, 500 * us).leave(4010 * us);
    scene[0].enter("MPI_Test", 4011 * us).at(4012 * us).end_receive(7, 1, 0, 8).leave(4012 * us);
    scene.send(1, 0, {3990 * us, 3991 * us});
    const Trace trace = scene.load();
    CHECK(waiting(trace, 0, WaitKind::late_sender) == 1990 * us);
    CHECK(time_in(trace, 0, State::polling) == 10 * us);
    CHECK(time_in(trace, 0, State::transfer) == 13 * us);
    CHECK(row_of(trace, "MPI_Test").calls == 20002);
    CHECK(ns(row_of(trace, "MPI_Test").wait_s) == 1990 * us);
    CHECK(failed_tests_of(trace, {0, 0}) == 20001);
}

TEST_CASE("a matched probe is the call that waits")
{
    Scene scene(2);
    scene[0].enter("MPI_Mprobe", 0).at(110).with_envelope(1, 0).start_receive(1).leave(110);
    scene[0].enter("MPI_Mrecv", 200).at(230).end_receive(1, 1, 0, 8).leave(230);
    scene.send(1, 0, {100, 105});
    const Trace trace = scene.load();
    CHECK(ns(row_of(trace, "MPI_Mprobe").wait_s) == 100);
    CHECK(time_in(trace, 0, State::waiting) == 100);
}

TEST_CASE("the tracer's own time and pauses are not waiting")
{
    Scene scene(2);
    scene[0]
        .enter("MPI_Recv", 0)
        .enter("tlog flush", 10)
        .leave(40)
        .at(120)
        .receive(1, 0, 8)
        .leave(120);
    scene[0].at(200).write(OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_OFF);
    scene[0].at(700).write(OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_ON);
    scene.finalize(0, 800);
    scene.send(1, 0, {100, 105});
    const Trace trace = scene.load();
    CHECK(time_in(trace, 0, State::waiting) == 70);
    CHECK(waiting_in(trace.threads[0], 0) == 70);
    CHECK(time_in(trace, 0, State::tracer) == 30);
    CHECK(time_in(trace, 0, State::paused) == 500);
    CHECK(time_in(trace, 0, State::computing) == 180);
}

TEST_CASE("across an intercommunicator a rank waits for the other group")
{
    for (const char *state : {"finished", ""}) {
        Scene scene(3, state);
        const OTF2_CommRef comm = scene.add_communicator({2, 0, 1}, 2);
        for (const auto &[rank, arrival] : {std::pair{0, 10}, {1, 30}, {2, 90}})
            scene[rank]
                .enter("MPI_Allreduce", arrival)
                .on(comm)
                .at(100)
                .end_collective(OTF2_COLLECTIVE_OP_ALLREDUCE)
                .leave(100);
        // Other tools number a peer within the remote group.
        scene[0].enter("MPI_Recv", 200).on(comm).at(260).receive(*state ? 2 : 0, 0, 8).leave(260);
        scene[1].enter("MPI_Send", 250).on(comm).send(1, 0, 8).leave(251);
        const Trace trace = scene.load();
        CHECK(waiting(trace, 0, WaitKind::all_members) == 20);
        CHECK(waiting(trace, 1, WaitKind::all_members) == 60);
        CHECK(waiting(trace, 0, WaitKind::late_sender) == 50);
    }
}

TEST_CASE("fences wait, and one-sided calls and I/O have time and bytes")
{
    Scene scene(2);
    scene[0].enter("MPI_Put", 0).write(OTF2_EvtWriter_RmaPut, 0, 1, 4096, 1).leave(10);
    for (const auto &[rank, arrival] : {std::pair{0, 20}, {1, 70}})
        scene[rank]
            .enter("MPI_Win_fence", arrival)
            .write(OTF2_EvtWriter_RmaCollectiveBegin)
            .at(80)
            .write(OTF2_EvtWriter_RmaCollectiveEnd, OTF2_COLLECTIVE_OP_BARRIER,
                   OTF2_RMA_SYNC_LEVEL_PROCESS, 0, -1, 0, 0)
            .leave(80);
    scene[0]
        .enter("MPI_File_read", 100)
        .write(OTF2_EvtWriter_IoOperationBegin, 0, OTF2_IO_OPERATION_MODE_READ, 0, 500, 1)
        .write(OTF2_EvtWriter_IoOperationComplete, 0, 300, 1)
        .leave(140);
    scene[0]
        .enter("MPI_File_iwrite", 200)
        .write(OTF2_EvtWriter_IoOperationBegin, 0, OTF2_IO_OPERATION_MODE_WRITE, 0, 64, 2)
        .write(OTF2_EvtWriter_IoOperationIssued, 0, 2)
        .leave(205);
    scene[0].enter("MPI_Wait", 300).write(OTF2_EvtWriter_IoOperationComplete, 0, 64, 2).leave(320);
    const Trace trace = scene.load();
    const RankSummary rank = summarize(trace).ranks[0];
    CHECK(waiting(trace, 0, WaitKind::all_members) == 50);
    CHECK(rank.one_sided_bytes == 4096);
    CHECK(ns(rank.one_sided_s) == 70);
    CHECK(rank.bytes_read == 300);
    CHECK(rank.bytes_written == 64);
    CHECK(ns(rank.time[State::io]) == 65);
}

TEST_CASE("calls that never returned wait to the end, even in a cycle")
{
    Scene scene(3, "killed");
    scene[0]
        .enter("MPI_Recv", 100)
        .with_envelope(1, 5)
        .with_number("tlog:unfinished", OTF2_TYPE_UINT8, 1)
        .leave(1000);
    scene[1].enter("MPI_Irecv", 150).with_envelope(0, 6).start_receive(9).leave(160);
    scene[1]
        .enter("MPI_Wait", 200)
        .with_text("tlog:awaits", "9")
        .with_number("tlog:unfinished", OTF2_TYPE_UINT8, 1)
        .leave(1000);
    scene[2]
        .enter("MPI_Barrier", 300)
        .begin_collective()
        .with_envelope(-1, -1)
        .with_number("tlog:operation", OTF2_TYPE_UINT8, OTF2_COLLECTIVE_OP_BARRIER)
        .with_number("tlog:unfinished", OTF2_TYPE_UINT8, 1)
        .leave(1000);
    const Trace trace = scene.load();
    CHECK_FALSE(trace.complete);
    REQUIRE(trace.open_calls.size() == 3);
    CHECK(trace.open_calls[0].tag == 5);
    CHECK(operation_of(trace, {1, trace.open_calls[1].operations.at(0)}).tag == 6);
    CHECK(time_in(trace, 0, State::waiting) == 900);
    CHECK(time_in(trace, 1, State::waiting) == 800);
    CHECK(time_in(trace, 2, State::waiting) == 700);
    CHECK(trace.unmatched_messages() == 0);
}

} // namespace tlog::test

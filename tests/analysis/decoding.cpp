// The direct decoder against OTF2's library, which takes over at the first rare record.
#include "analysis/events.h"
#include "tests/analysis/support.h"

namespace tlog::test
{
namespace
{

constexpr int steps = 3'000; // for several chunks

// Numbers of every length, and those that OTF2 writes in a special way.
std::uint64_t any_number(Random &random)
{
    const int bytes = random.below(10);
    return bytes == 9   ? UINT64_MAX
           : bytes == 0 ? 0
                        : UINT64_C(0x8123456789abcdef) >> (64 - 8 * bytes);
}

// A mark before step `rare_step` is the only record that the direct decoder does not know.
std::vector<std::string> events_with_mark_at(int rare_step)
{
    Scene scene(2);
    const OTF2_CommRef reversed = scene.add_communicator({1, 0});
    Random random(1);
    ThreadWriter &thread = scene[0];
    scene.init(1);
    for (int step = 0; step <= steps; ++step) {
        const Time now = 1'000 * Time{step};
        if (step == rare_step)
            thread.at(now).mark("rare");
        const std::uint64_t request = any_number(random);
        const std::uint64_t bytes = any_number(random);
        const int tag = random.below(1 << 30) >> random.below(30);
        const int peer = random.below(2);
        thread.enter("MPI_Sendrecv", now, 1 + random.below(400)).on(reversed);
        thread.send(peer, tag, bytes).at(now + 5).receive(peer, tag, bytes).leave(now + 9);
        thread.enter("MPI_Startall", now + 10).start_send(request, peer, tag, bytes);
        thread.with_envelope(peer, -tag).start_receive(request - 1).start_collective(request - 2);
        thread.leave(now + 20).enter("MPI_Test", now + 30).test(request);
        thread.with_polls(1 + random.below(1'000), 3).leave(now + 40);
        thread.enter("MPI_Waitall", now + 50).end_send(request);
        thread.end_receive(request - 1, peer, tag, bytes);
        thread.complete_collective(request - 2, OTF2_COLLECTIVE_OP_BCAST, peer, bytes);
        thread.leave(now + 60).enter("MPI_Barrier", now + 70).on(reversed).begin_collective();
        thread.end_collective(OTF2_COLLECTIVE_OP_BARRIER).leave(now + 80);
    }
    scene.finish();

    std::vector<std::string> lines;
    const auto warnings = list_events(scene.path, {}, [&](const Event &event) {
        std::string line = std::to_string(event.time) + " " + std::string(event.kind) + " " +
                           std::string(event.name);
        for (const EventField &field : event.fields)
            line += " " + std::string(field.name) + "=" + std::string(field.value);
        if (event.name != "rare")
            lines.push_back(line);
        return true;
    });
    CHECK(warnings.empty());
    return lines;
}

} // namespace

TEST_CASE("events are the same wherever the library takes over from the direct decoder")
{
    const std::vector<std::string> by_library = events_with_mark_at(0);
    REQUIRE(by_library.size() == 21 * (steps + 1) + 2);
    for (const int rare_step : {1, steps / 2, steps, -1}) {
        CAPTURE(rare_step);
        CHECK((events_with_mark_at(rare_step) == by_library));
    }
}

} // namespace tlog::test

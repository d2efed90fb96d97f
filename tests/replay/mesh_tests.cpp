#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "analysis/mesh/tasks.h"
#include "analysis/mesh/traffic.h"

#include <doctest/doctest.h>

#include <algorithm>

using namespace tlog::mesh;
using tlog::CollectiveKind;

namespace
{

constexpr std::array routings = {Routing::dimension_order, Routing::cross_line};

const Statistics &drained(Network &network)
{
    while (network.step()) {
    }
    return network.statistics();
}

std::uint32_t distance(std::uint32_t a, std::uint32_t b, std::uint32_t size, bool is_ring)
{
    const std::uint32_t straight = std::max(a, b) - std::min(a, b);
    return is_ring ? std::min(straight, size - straight) : straight;
}

// Whether a packet from (0, 0) to (5, 4), sent at `at`, first goes east, as it does when all is
// free. The link east from (3, 0) is busy from clock 100 to 116.
bool goes_east(Clock at)
{
    Network network({8, 8, false, Routing::cross_line});
    network.send(100, 3, 4, 64);
    network.send(at, 0, 4 * 8 + 5, 64);
    return drained(network).link_packets[east] == 1;
}

} // namespace

TEST_CASE("an unloaded network takes a packet's time for each hop and each further packet")
{
    for (const Routing routing : routings) {
        Network mesh({32, 32, false, routing});
        mesh.send(7, 0, 1023, 64);
        CHECK(drained(mesh).finish == 7 + 62 * 16);
        CHECK(mesh.statistics().arrived.mean() == 62 * 16);

        Network torus({32, 32, true, routing});
        torus.send(0, 0, 1023, 641);
        CHECK(drained(torus).finish == (2 + 10) * 16);
        CHECK(torus.statistics().hops == 2 * 11);
        CHECK(torus.statistics().arrived.mean() == (2 + 5) * 16);
        CHECK(torus.statistics().arrived.network_mean() == 2 * 16);
    }
}

TEST_CASE("with one channel, a packet waits until the one before it has left the next buffer")
{
    Network network({4, 1, false, Routing::dimension_order, 64, 4, 1});
    network.send(0, 0, 3, 128);
    CHECK(drained(network).finish == (3 + 2) * 16);
}

TEST_CASE("two packets take turns on a link, the older first")
{
    Network network({3, 1});
    network.send(0, 0, 2, 1);
    network.send(16, 1, 2, 1);
    CHECK(drained(network).finish == 48);
    CHECK(network.statistics().arrived.network_mean() == (32 + 16) / 2);
    CHECK(network.statistics().load(direction_count + east) == doctest::Approx(32.0 / 48));
}

TEST_CASE("Cross-Line sees a link three hops ahead three clocks late")
{
    CHECK(goes_east(102));
    CHECK_FALSE(goes_east(103));
    CHECK_FALSE(goes_east(118));
    CHECK(goes_east(119));
}

TEST_CASE("under saturation every packet arrives, by a shortest path")
{
    for (const bool is_torus : {false, true})
        for (const Routing routing : routings)
            for (const std::uint32_t spare_channels : {0, 2}) {
                Shape shape = {8, 7, is_torus, routing};
                shape.channels = shape.escape_channels() + spare_channels +
                                 (routing == Routing::cross_line ? 1 : 0);
                Network network(shape);
                std::uint64_t hops = 0;
                for (Node shift = 1; shift < shape.nodes(); ++shift)
                    for (Node from = 0; from < shape.nodes(); ++from) {
                        const Node to = (from + shift) % shape.nodes();
                        network.send(0, from, to, 512);
                        hops += 8UL * (distance(from % 8, to % 8, 8, is_torus) +
                                       distance(from / 8, to / 8, 7, is_torus));
                    }
                CHECK(drained(network).arrived.packets == 8 * 56 * 55);
                CHECK(network.statistics().hops == hops);

                Traffic flood;
                flood.load = 4;
                flood.clocks = 5000;
                const Statistics random = run_traffic(shape, flood);
                CHECK(random.finish > 3 * flood.clocks);
                CHECK(random.arrived.packets == random.packets_sent);
            }
}

TEST_CASE("every collective ends on every member, with its textbook number of messages")
{
    using enum CollectiveKind;
    struct Case {
        CollectiveKind kind;
        std::uint32_t size;
        std::uint64_t messages;
        std::uint64_t packets; // of one block each
    };
    for (const Case &known : {Case{barrier, 5, 15, 15},
                              {broadcast, 7, 6, 6},
                              {reduce, 7, 6, 6},
                              {scatter, 8, 7, 12},
                              {gather, 6, 5, 7},
                              {gatherv, 6, 5, 5},
                              {scatterv, 6, 5, 5},
                              {allreduce, 8, 24, 24},
                              {allreduce, 6, 12, 12},
                              {allgather, 5, 20, 20},
                              {alltoall, 5, 20, 20},
                              {scan, 5, 8, 8},
                              {broadcast, 1, 0, 0}})
        for (std::uint32_t root = 0; root < known.size; ++root) {
            std::uint32_t ended = 0;
            Tasks tasks({3, 3}, [&](std::uint64_t, Clock) { ++ended; });
            for (Node node = 0; node < known.size; ++node)
                tasks.start(0, node, 0, schedule_of({known.kind, known.size, node, root, 64}),
                            node);
            while (tasks.step()) {
            }
            CHECK(ended == known.size);
            CHECK(tasks.network().statistics().messages == known.messages);
            CHECK(tasks.network().statistics().arrived.packets == known.packets);
        }
}

TEST_CASE("the patterns have their shares of messages, and run to their end")
{
    const Node node = 5 * 32 + 9;
    const auto sends = [&](Pattern pattern, auto condition) {
        return std::ranges::count_if(schedule_of({}, {pattern}, node), [&](const Transfer &one) {
            return one.kind == Transfer::send && condition(one);
        });
    };
    CHECK(sends(Pattern::cg, [](const Transfer &one) { return one.peer / 32 == 5; }) == 336);
    CHECK(sends(Pattern::cg, [](const Transfer &one) { return one.peer == 9 * 32 + 5; }) == 64);
    CHECK(sends(Pattern::mg, [](const Transfer &one) { return one.bytes == 512; }) == 380);
    CHECK(sends(Pattern::mg, [](const Transfer &one) { return one.bytes == 8; }) == 20);
    for (const std::uint32_t side : {3, 4})
        CHECK(run_traffic({side, side}, {Pattern::cg}).messages == side * (400 * side - 64));
    CHECK(run_traffic({4, 4}, {Pattern::mg}).messages == 16 * 400);
}

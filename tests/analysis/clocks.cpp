// Ranks whose clocks are off by a known amount, and whose true waiting is known.
#include "analysis/match/corridor.h"
#include "tests/analysis/support.h"

#include <cmath>

namespace tlog::test
{
namespace
{

constexpr Time us = 1000;
constexpr Time ms = 1000 * us;
constexpr Time steps = 2000;

// Rank 0's clock is true. The others are `offset` ahead, and fast by `drift`.
struct Skewed : Scene {
    Skewed(int ranks, Time ahead, double fast, Time bound)
        : Scene(ranks, "killed"), offset(ahead), drift(fast)
    {
        for (int rank = 0; rank < ranks; ++rank)
            set_property(rank, "tlog:clock_error", rank == 0 ? 0 : bound);
    }

    Interval seen(int rank, Time begin, Time end) const
    {
        const auto local = [&](Time time) {
            return 100 * ms + time +
                   (rank == 0 ? 0 : offset + std::llround(drift * static_cast<double>(time)));
        };
        return {local(begin), local(end)};
    }

    // Rank 1 sends each millisecond, and rank 0 waits for it.
    void send_one_way(Time latency)
    {
        Random random(1);
        Time ready = 0;
        for (Time sent = ms; sent <= steps * ms; sent += ms) {
            send(1, 0, seen(1, sent, sent + us));
            const Time delay =
                random.below(10) == 0 ? random.below(500 * us) : random.below(2 * us);
            const Time received = std::max(ready, sent + latency + delay);
            receive(0, 1, seen(0, ready, received));
            true_wait += std::max<Time>(sent - ready, 0);
            ready = received;
        }
    }

    Time offset;
    double drift;
    Time true_wait = 0;
};

double wait_of(const Trace &trace, RankId rank)
{
    return static_cast<double>(time_in(trace, rank, State::waiting));
}

double doubtful_share(const Trace &trace)
{
    double all = 0;
    double doubtful = 0;
    for (const Cause &cause : find_causes(trace).causes) {
        all += cause.cost_s;
        doubtful += cause.below_clock_error_s;
    }
    return doubtful / all;
}

} // namespace

TEST_CASE("a corridor's error covers every line that fits")
{
    Corridor corridor(1e9);
    corridor.within({0, 0}, 10);
    corridor.within({5e8, 1000}, 20);
    const Line line = corridor.choose({});
    CHECK(line.at(0) == doctest::Approx(0).epsilon(0.01));
    CHECK(line.at(1e9) == doctest::Approx(2000));
    // The steepest goes from -10 through 1020 to 2050.
    CHECK(corridor.error_of(line).value_or(0) == doctest::Approx(50));
    corridor.within({1e9, 3000}, 10);
    CHECK(corridor.is_empty());
}

TEST_CASE("messages in one direction align a clock whose bound would hide all waiting")
{
    for (const Time offset : {-20 * ms, Time{0}, 20 * ms}) {
        for (const double drift : {-200e-6, 0.0, 200e-6}) {
            CAPTURE(offset);
            CAPTURE(drift);
            Skewed scene(2, offset, drift, 30 * ms);
            scene.send_one_way(10 * us);
            const Trace trace = scene.load();
            CHECK(wait_of(trace, 0) == doctest::Approx(scene.true_wait).epsilon(0.015));
            CHECK(trace.ranks[1].clock_error.value_or(forever) < 150 * us);
            CHECK(doubtful_share(trace) < 0.01);
            CHECK(warns(trace, "aligned by the calls that blocked"));
            if (offset == 0 && drift == 0)
                CHECK(trace.ranks[1].clock_repair < us);
        }
    }
}

TEST_CASE("the sync at the start keeps a slow link's latency from passing for an offset")
{
    Skewed scene(2, 0, -100e-6, 2 * ms);
    scene.set_property(1, "tlog:clock_start_error", 5 * us);
    scene.send_one_way(400 * us);
    const Trace trace = scene.load();
    CHECK(wait_of(trace, 0) == doctest::Approx(scene.true_wait).epsilon(0.01));
}

TEST_CASE("ranks that wait for a third one leave its barriers together")
{
    Skewed scene(4, -7 * ms, 100e-6, 30 * ms);
    scene.set_property(2, "tlog:clock", 1);
    for (Time step = 0; step < 100; ++step)
        for (int rank = 0; rank < 4; ++rank)
            scene.barrier(rank, scene.seen(rank, (10 * step + (rank == 3 ? 9 : 1)) * ms,
                                           (10 * step + 9) * ms + 10 * us));
    const Trace trace = scene.load();
    for (RankId rank = 0; rank < 3; ++rank)
        CHECK(wait_of(trace, rank) == doctest::Approx(800 * ms).epsilon(0.005));
    CHECK(trace.ranks[1].clock_repair == trace.ranks[2].clock_repair);
    CHECK(doubtful_share(trace) == 0);
}

TEST_CASE("a receiver that now and then loses its core does not move a clock")
{
    Skewed scene(2, 0, 0, 30 * ms);
    Random random(2);
    for (Time step = 0; step < 200; ++step) {
        scene.send(1, 0, scene.seen(1, step * us, step * us));
        scene.receive(0, 1,
                      scene.seen(0, (step + 1) * ms,
                                 (step + 1) * ms + (step % 5 == 0 ? random.below(900 * us) : us)));
    }
    const Trace trace = scene.load();
    CHECK(trace.ranks[1].clock_repair == 0);
    CHECK(wait_of(trace, 0) == 0);
}

TEST_CASE("a bound that the operations cannot narrow is told, with what it hides")
{
    Skewed scene(2, 0, 0, 30 * ms);
    scene.init(1, scene.seen(1, 0, 0).begin);
    scene.send(1, 0, scene.seen(1, 10 * ms, 10 * ms));
    scene.receive(0, 1, scene.seen(0, 0, 10 * ms));
    const Trace trace = scene.load();
    CHECK(doubtful_share(trace) == 1);
    CHECK(warns(trace, "may be off by up to 30.0 ms. So 50 % of the time"));
}

} // namespace tlog::test

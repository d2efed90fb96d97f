#include "analysis/compare/noise.h"
#include "analysis/compare/compare.h"
#include "analysis/scaling/forecast.h"
#include "analysis/scaling/study.h"
#include "tests/analysis/support.h"

#include <cmath>
#include <random>

namespace tlog::test
{
namespace
{

// Run times with a deviation of 3 %. On a stalling machine, one run in ten takes up to twice as
// long.
class Machine
{
public:
    explicit Machine(bool stalls) : stalls_(stalls) {}

    Repeats run(std::size_t count, double time_s)
    {
        Repeats times_s(count);
        for (double &one_s : times_s)
            one_s =
                time_s * (noise_(engine_) + (stalls_ && even_(engine_) < 0.1 ? even_(engine_) : 0));
        return times_s;
    }

    // The share of comparisons that find a change.
    double alarms(std::size_t runs_of_a, std::size_t runs_of_b, double factor)
    {
        constexpr int trials = 4000;
        double found = 0;
        for (int trial = 0; trial < trials; ++trial) {
            const Repeats a = run(runs_of_a, 1), b = run(runs_of_b, factor);
            found += runtime_difference(a, b).is_clear;
        }
        return found / trials;
    }

private:
    bool stalls_;
    std::mt19937 engine_{1};
    std::normal_distribution<double> noise_{1, 0.03};
    std::uniform_real_distribution<double> even_;
};

} // namespace

TEST_CASE("Student's limits are those of the tables")
{
    CHECK(student_limit(0.95, 1) == doctest::Approx(12.706).epsilon(1e-4));
    CHECK(student_limit(0.95, 2) == doctest::Approx(4.303).epsilon(1e-4));
    CHECK(student_limit(0.99, 5) == doctest::Approx(4.032).epsilon(1e-4));
    CHECK(student_limit(0.95, 120) == doctest::Approx(1.980).epsilon(1e-4));
}

TEST_CASE("equal programs differ in about one comparison of twenty at most")
{
    for (const auto &runs : {std::pair(2, 2), {3, 3}, {4, 4}, {5, 5}, {3, 6}, {20, 20}, {5, 1}}) {
        const double steady = Machine(false).alarms(runs.first, runs.second, 1);
        const double stalling = Machine(true).alarms(runs.first, runs.second, 1);
        INFO(runs.first, " and ", runs.second, " runs: ", steady, ", ", stalling);
        CHECK(steady < 0.06);
        // If a side's only run stalls, nothing can tell that from a change.
        CHECK(stalling < (runs.second > 1 ? 0.06 : 0.11));
    }
    CHECK(Machine(false).alarms(1, 1, 1) < 0.03);
}

TEST_CASE("a real change is found")
{
    CHECK(Machine(false).alarms(3, 3, 1.12) > 0.9);
    CHECK(Machine(false).alarms(10, 10, 1.06) > 0.95);
    CHECK(runtime_difference({1, 1.01, 1.02, 1}, {1.1, 1.11, 1.1, 9}).is_clear);
    CHECK(Machine(false).alarms(2, 1, 1.3) > 0.99);
    CHECK(Machine(true).alarms(3, 3, 2.5) > 0.99);
}

TEST_CASE("an overlap's verdict does not deny what the repeats cannot tell")
{
    // Each run waits for what it does not hide.
    const auto runs = [](double compute_s, double window_s, const Repeats &hidden_s) {
        std::vector<Profile> repeats;
        for (const double one_s : hidden_s) {
            Profile &run = repeats.emplace_back();
            run.runtime_s = compute_s + 1 - one_s;
            run.window_s = window_s;
            run.mean = {compute_s, 1 - one_s, 0, 0, one_s, 1 - one_s};
        }
        return mean_of(std::move(repeats));
    };
    const Profile a = runs(1, 0, {0, 0});
    const auto verdict = [&](const Profile &b) { return compare(a, b).verdicts.at(0); };
    CHECK(verdict(runs(1.5, 1, {0, 0})).text.find("B hides no more") != std::string::npos);
    CHECK(verdict(runs(1.5, 1, {0.05, 0.4}))
              .text.find(
                  "cannot tell whether B hides more communication; it does not clearly save") !=
          std::string::npos);
    const RunVerdict unclear = verdict(runs(1.1, 1, {0.05, 0.8}));
    CHECK(unclear.kind == "overlap_gained_nothing");
    CHECK(unclear.text.ends_with("the repeats show no clear gain from that."));
}

TEST_CASE("a forecast warns of a second host only after runs on one")
{
    const auto outlook = [](const std::vector<std::string> &hosts) {
        std::vector<ScalingRun> runs;
        for (const std::uint32_t ranks : {2, 4, 8, 16}) {
            ScalingRun &run = runs.emplace_back();
            run.all_threads = run.info.ranks = ranks;
            run.info.threads = 1;
            run.info.hosts = hosts;
            run.runtime_s = 0.1 + 1.0 / ranks;
        }
        return study_scaling(std::move(runs), false).outlook;
    };
    CHECK(outlook({"a"}).ends_with("a second host."));
    CHECK(outlook({"a", "b"}).ends_with("a limit of the network."));
}

TEST_CASE("a forecast's range holds the truth")
{
    const std::vector<double (*)(double)> laws = {
        [](double) { return 1.0; },
        [](double n) { return 0.9 + 0.1 * n; },
        [](double n) { return 1 + 0.05 * n * std::log2(n); },
        [](double n) { return 0.8 + 0.2 * std::cbrt(n); },
        [](double n) { return 0.94 + 0.05 * n + 0.01 * n * n; },
        [](double n) { return 0.79 + 0.2 * n + 0.01 * n * n; },
    };
    Machine machine(false);
    for (const std::size_t repeats : {1, 3}) {
        double given = 0, right = 0;
        for (std::size_t trial = 0; trial < 120; ++trial) {
            const auto law = laws[trial % laws.size()];
            std::vector<Slowdown> runs;
            for (const double size : {1, 2, 4, 8})
                for (const double factor : machine.run(repeats, law(size)))
                    runs.push_back({size, factor});
            if (const auto range = extrapolate(runs, 16)) {
                ++given;
                right += range->low < law(16) && law(16) < range->high;
            }
        }
        INFO(repeats, " repeats: ", right, " of ", given);
        CHECK(given > 60);
        CHECK(right > 0.93 * given);
    }
    CHECK(!extrapolate(std::vector<Slowdown>{{1, 1}, {2, 3}, {4, 1}, {8, 3}}, 16));
}

} // namespace tlog::test
